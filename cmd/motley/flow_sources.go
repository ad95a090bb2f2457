package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/flow"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/record"
	"github.com/motley/motley/internal/s3"
	"github.com/motley/motley/manager/workflow"
)

// maxNamedFiles is how many different files the tuples of an input may name.
const maxNamedFiles = 100_000

// find finds the files for each of the workflow's needs, and builds its modules. The Path of a
// stored file starts with dfs:. Names are as the workflow has them, whatever the working folder.
func (r *flowRun) find(ctx context.Context) (workflow.Sources, error) {
	found := workflow.Sources{Files: map[string][]input.File{}, Modules: map[string]plan.Module{}}
	var builds errgroup.Group
	var mu sync.Mutex
	builds.SetLimit(runtime.GOMAXPROCS(0))
	var err error
	for _, need := range r.Needs() {
		if i := slices.IndexFunc(need.Paths, flow.Path.Stored); i >= 0 && r.session == nil {
			err = errNoCluster(need.Paths[i].Text)
			break
		}
		if need.Kind == flow.ModuleNeed {
			builds.Go(func() error {
				m, err := r.findModule(ctx, need.Paths[0])
				mu.Lock()
				defer mu.Unlock()
				found.Modules[need.Key()] = m
				return need.Blame(r.path, err)
			})
		} else if err = need.Blame(r.path, r.findFiles(ctx, need, found.Files)); err != nil {
			break
		}
	}
	return found, cmp.Or(err, builds.Wait())
}

func (r *flowRun) findModule(ctx context.Context, p flow.Path) (m plan.Module, err error) {
	if m.Path = p.Text; !p.Stored() {
		m, err = r.home.loadModule(ctx, p.In(r.dir()))
	}
	m.Name = p.Text
	return m, err
}

func (r *flowRun) findFiles(ctx context.Context, need flow.Need, found map[string][]input.File) (err error) {
	var files []input.File
	switch in, tables := need.Activity.Input, flow.InputNeed.Key(need.Name); {
	case need.Kind == flow.SideFileNeed:
		files, err = r.sideFiles(need.Paths[0])
	case need.Kind == flow.InputNeed && in.Paths != nil:
		files, err = r.list(ctx, in.Paths, r.home.listInput)
	case need.Kind == flow.InputNeed:
		files, err = r.writeTable(need.Name, in.Rows)
	case in.Files == nil:
		files, err = r.namedFiles(ctx, need.Activity, found[tables])
	default:
		if files, err = r.list(ctx, in.Files, r.listEvenEmpty); err == nil {
			found[tables], err = r.writeTable(need.Name, mapEach(files, func(f input.File) []string { return []string{f.Name} }))
		}
	}
	if found[need.Key()] = files; len(files) > maxNamedFiles && need.Kind == flow.NamedNeed {
		return errTooManyNamed
	}
	return err
}

var errTooManyNamed = fmt.Errorf("it names more than the limit of %d files", maxNamedFiles)

func errTwoFiles(name, one, other string) error {
	return fmt.Errorf("%.200q stands for both %s and %s; give absolute paths", name, one, other)
}

func (r *flowRun) list(ctx context.Context, patterns []flow.Path, list func(context.Context, string) ([]input.File, error)) (all []input.File, _ error) {
	paths := map[string]string{}
	for _, p := range patterns {
		pattern, lister := p.In(r.dir()), list
		if p.Stored() {
			lister = r.listStored
		}
		files, err := lister(ctx, pattern)
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			if name, err := filepath.Rel(r.dir(), f.Name); err == nil && !p.Given && !filepath.IsAbs(p.Text) && isFolder(pattern) {
				f.Name = name
			}
			if other, seen := paths[f.Name]; seen && realPath(other) != realPath(f.Path) {
				return nil, errTwoFiles(f.Name, other, f.Path)
			}
			all, paths[f.Name] = append(all, f), f.Path
		}
	}
	return all, nil
}

func (r *flowRun) listStored(ctx context.Context, pattern string) ([]input.File, error) {
	files, err := r.session.Match(ctx, storedPath(pattern))
	return mapEach(files, func(f api.File) input.File {
		return input.File{Name: storedPrefix + f.Path, Path: storedPrefix + f.Path, Size: f.Size, Stored: f.ID}
	}), err
}

func (r *flowRun) listEvenEmpty(ctx context.Context, pattern string) ([]input.File, error) {
	if s3.IsURL(pattern) {
		return r.home.listInput(ctx, pattern)
	}
	return input.Matches(pattern)
}

func (r *flowRun) sideFiles(p flow.Path) ([]input.File, error) {
	if p.Stored() {
		return []input.File{{Name: p.Base(), Path: p.Text}}, nil
	}
	root := filepath.Clean(p.In(r.dir()))
	files, err := input.Tree(root)
	for i, f := range files {
		below, _ := filepath.Rel(root, f.Name) // it is below
		files[i].Name = path.Join(p.Base(), below)
	}
	return files, err
}

func (r *flowRun) writeTable(name string, rows [][]string) ([]input.File, error) {
	path := filepath.Join(r.home.scratch.Path, "rows-"+name)
	if err := os.WriteFile(path, flow.Table(rows), 0o600); err != nil {
		return nil, err
	}
	files, err := input.Matches(path)
	for i := range files {
		files[i].Name = "the rows of " + name
	}
	return files, err
}

// namedFiles reads tables for the files that they name. A relative name starts from its table's folder.
func (r *flowRun) namedFiles(ctx context.Context, a *flow.Activity, tables []input.File) (files []input.File, _ error) {
	format, places := a.Input.Format, map[string]string{}
	if format.Columns == nil {
		format.Columns = a.Fields.Names()
	}
	format.Columns = mapEach(a.Fields.Places(a.Fields.Files()), func(place int) string { return format.Columns[place] })
	for _, table := range tables {
		folder := table.Path[:strings.LastIndexByte(table.Path, '/')+1]
		if strings.HasPrefix(table.Path, r.home.scratch.Path) {
			folder = r.dir() + "/"
		}
		err := r.eachField(ctx, table, format, func(name string) error {
			where := flow.Path{Text: name}.In(".")
			if isFolder(where) && !filepath.IsAbs(where) {
				where = folder + name
			}
			switch before, seen := places[name]; {
			case name == "" || before == where:
				return nil
			case seen:
				return errTwoFiles(name, before, where)
			case len(files) == maxNamedFiles:
				return errTooManyNamed
			}
			f, err := r.oneFile(ctx, where)
			f.Name, places[name] = name, where
			files = append(files, f)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (r *flowRun) eachField(ctx context.Context, table input.File, format input.Format, visit func(string) error) error {
	reader := input.NewReader(input.Split{table.Whole()}, func(p input.Piece) (input.Handle, error) {
		switch {
		case p.Stored != 0:
			return r.session.Open(ctx, api.File{ID: p.Stored, Size: p.Size}, p.Size), nil
		case p.Remote():
			return r.home.openObject(ctx, p), nil
		}
		return input.OpenLocal(p)
	})
	defer reader.Close()
	reader.Format, reader.Fields = format, true
	reader.Reject = func(input.Position, error) error { return nil } // it is for the run to judge
	return record.Each(reader, func(b record.Batch) (err error) {
		for field := range b.All() {
			err = cmp.Or(err, visit(string(field.Line())))
		}
		return err
	})
}

func (r *flowRun) oneFile(ctx context.Context, where string) (input.File, error) {
	switch {
	case isStored(where) && r.session == nil:
		return input.File{}, errNoCluster(where)
	case isStored(where):
		return input.File{Path: where}, nil
	case !s3.IsURL(where):
		if info, err := os.Stat(where); err != nil || !info.Mode().IsRegular() {
			return input.File{}, fmt.Errorf("a field of type file names %.500s: %w", where, cmp.Or(errors.Unwrap(err), errors.New("not a regular file")))
		}
	}
	files, err := r.listEvenEmpty(ctx, where)
	if err != nil || len(files) != 1 {
		return input.File{}, cmp.Or(err, fmt.Errorf("a field of type file names %.500s, which is not one object", where))
	}
	return files[0], nil
}

// identify reads each file for its digest.
func identify(lists ...[]input.File) error {
	var digests errgroup.Group
	digests.SetLimit(runtime.GOMAXPROCS(0))
	for _, files := range lists {
		for i := range files {
			digests.Go(files[i].Identify)
		}
	}
	return digests.Wait()
}
