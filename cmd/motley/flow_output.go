package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/output"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/manager/local"
	"github.com/motley/motley/manager/workflow"
	"github.com/motley/motley/sdk/client"
)

// A delivery is where a relation goes by way of this machine: a folder, S3, or - for stdout.
type delivery struct {
	path      string
	overwrite bool
	scratch   string
}

// A fetcher copies each of files to a path on this machine.
type fetcher func(ctx context.Context, files []input.File, targets []string) error

// deliver publishes a relation's files, unless a folder has just those already. It returns
// the ones that it has written to a folder.
func (d delivery) deliver(ctx context.Context, parts, made []input.File, fetch fetcher) ([]input.File, error) {
	files := slices.Concat(parts, made)
	if isFolder(d.path) && holds(d.path, files) {
		return nil, nil
	}
	home, err := openHome(d.scratch) // since a scratch folder stages one output
	if err != nil {
		return nil, err
	}
	defer home.close()
	to := runOptions{overwrite: d.overwrite}
	if d.path != "-" {
		to.output = d.path
	}
	dest, err := to.destination(ctx, home)
	if err != nil {
		return nil, output.ExplainKept(err)
	}
	attempts, targets := stagedParts(dest, len(parts))
	folder, toFolder := dest.(*output.Folder)
	for i := 0; i < len(made) && toFolder; i++ {
		targets = append(targets, folder.Add(made[i].Name))
	}
	if err := fetch(ctx, files[:len(targets)], targets); err != nil {
		return nil, err
	}
	if err := await(ctx, func() error { return dest.Commit(attempts) }); err != nil || !toFolder {
		return nil, err
	}
	return mapEach(files, func(f input.File) input.File {
		return input.File{Path: filepath.Join(d.path, f.Name), Size: f.Size, Digest: f.Digest}
	}), nil
}

// stagedParts returns stand-ins for the attempts that made some parts elsewhere, and where to put each.
func stagedParts(dest destination, count int) (attempts []plan.AttemptID, targets []string) {
	for i := range count {
		attempts = append(attempts, plan.AttemptID{TaskID: plan.TaskID{Index: i}})
		targets = append(targets, output.PartPath(dest.StagingDir(), attempts[i]))
	}
	return attempts, targets
}

// holds reports whether a folder is an output with just these files.
func holds(folder string, files []input.File) bool {
	wanted, found := map[string]string{output.SuccessMark: layout.EmptyDigest}, map[string]string{}
	for _, f := range files {
		wanted[f.Name] = f.Digest
	}
	there, err := input.Tree(folder)
	if err != nil || len(there) != len(wanted) || identify(there) != nil {
		return false
	}
	for _, f := range there {
		name, _ := filepath.Rel(folder, f.Path) // it is below
		found[name] = f.Digest
	}
	return maps.Equal(wanted, found)
}

// copyRelation is the fetcher for a run on this machine.
func copyRelation(_ context.Context, files []input.File, targets []string) error {
	var copies errgroup.Group
	copies.SetLimit(runtime.GOMAXPROCS(0))
	for i, f := range files {
		copies.Go(func() error {
			if _, err := os.Stat(f.Path); f.Path != "" && errors.Is(err, fs.ErrNotExist) {
				return workflow.ErrGone
			}
			if err := os.MkdirAll(filepath.Dir(targets[i]), 0o777); err != nil {
				return err
			}
			target, err := os.Create(targets[i])
			if err != nil {
				return err
			}
			return cmp.Or(local.Verify(f, target), target.Close())
		})
	}
	return copies.Wait()
}

// fetchRelation delivers a relation that a run has completed.
func (p place) fetchRelation(ctx context.Context, q api.RelationQuery, to delivery) error {
	if p.session == nil {
		release, err := p.history.HoldRelations()
		if err != nil {
			return err
		}
		defer release()
		relation, err := p.history.Relation(ctx, q)
		if parts, made := relation.Published(); err == nil {
			_, err = to.deliver(ctx, parts, made, copyRelation)
		}
		return err
	}
	relation, err := p.session.Relation(ctx, q)
	if err != nil {
		return err
	}
	if to.path == "-" {
		return await(ctx, func() error { return p.session.Cat(ctx, os.Stdout, relation.Parts...) })
	}
	stored := slices.Concat(relation.Parts, relation.Made)
	files := mapEach(stored, func(f api.File) input.File { return input.File{Name: f.Path, Size: f.Size, Digest: f.Digest} })
	if slices.ContainsFunc(files, func(f input.File) bool { return !filepath.IsLocal(f.Name) }) {
		return errors.New("the manager has named a file outside the output")
	}
	defer p.session.meter.remove()
	_, err = to.deliver(ctx, files[:len(relation.Parts)], files[len(relation.Parts):], func(ctx context.Context, _ []input.File, targets []string) error {
		_, err := p.session.Download(ctx, stored[:len(targets)], targets, client.GetOptions{Progress: p.session.meter.showBytes("download")})
		return err
	})
	return err
}
