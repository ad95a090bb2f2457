package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/namespace"
)

func (s *Server) submitJob(_ context.Context, c caller, spec api.JobSpec) (api.Job, error) {
	if err := checkSpec(spec); err != nil { // before the transaction, since a pattern can be slow to compile
		return api.Job{}, api.Invalid("%v", err)
	}
	var work *catalog.Work // unless the job was submitted before
	job, err := catalog.Make(s.catalog, func(tx *catalog.Tx) (api.Job, error) {
		if job, found := tx.JobByKey(c.Name, spec.Key); found {
			return job, nil
		}
		pool := cmp.Or(spec.Pool, c.Name)
		if err := checkPool(tx, c, pool); err != nil {
			return api.Job{}, err
		}
		r := resolver{Session: s.session(tx, c)}
		w, err := r.resolve(spec)
		if err != nil {
			return api.Job{}, err
		}
		if err := s.checkFits(leastTaskMemory(w)); err != nil {
			return api.Job{}, err
		}
		output, policy, err := r.CheckOutput(spec.Output, spec.Overwrite)
		if err != nil {
			return api.Job{}, err
		}
		if w.Request.Settings.Intent, err = s.keeper.NewIntent(policy); err != nil {
			return api.Job{}, err
		}
		tx.PutIntent(catalog.Intent{ID: w.Request.Settings.Intent.ID, Owner: c.Name})
		job := api.Job{
			Name: cmp.Or(spec.Name, "job"), Owner: c.Name, Pool: pool, Priority: cmp.Or(spec.Priority, api.Normal),
			State: api.Running, Submitted: r.Now.UTC(), Output: output,
		}
		job.ID, work = tx.AddJob(job, cmp.Or(spec.Key, rand.Text()), w, r.reads), &w
		return job, nil
	})
	if err == nil && work != nil {
		s.drive(job, *work, plan.Job{})
	}
	return job, err
}

// checkSpec finds the faults that do not depend on any file.
func checkSpec(spec api.JobSpec) error {
	outline := func(p api.Program) plan.Program {
		if p.Module != nil {
			return plan.Program{Module: plan.Module{Name: "module"}, Usage: p.Usage}
		}
		return plan.Program{Builtin: builtin.Name(p.Builtin), Usage: p.Usage}
	}
	r := plan.Request{Map: outline(spec.Map), Combine: outline(spec.Combine), Reduce: outline(spec.Reduce), SortValues: spec.SortValues}
	for _, in := range spec.Sources() {
		r.Sources = append(r.Sources, plan.Source{Tag: in.Tag, Format: in.Format, Map: outline(in.Map)})
	}
	return cmp.Or(spec.Check(), r.Check())
}

// leastTaskMemory is all that is known before a job is planned: a combiner may add to it.
func leastTaskMemory(w catalog.Work) int64 {
	r, guests := w.Request, 0
	if r.Map.IsGuest() || r.Reduce.IsGuest() || w.SDKJob != (plan.Module{}) {
		guests = 1
	}
	return r.Settings.TaskMemory(guests)
}

// checkFits refuses tasks that no node could hold, even if it were idle.
func (s *Server) checkFits(taskMemory int64) error {
	var most int64
	for _, n := range s.roster.Members() {
		most = max(most, n.MemoryBytes)
	}
	if most > 0 && taskMemory > most {
		return api.Conflict("a task needs %s of memory and the largest node offers %s; lower --memory or --buffer",
			humanize.IBytes(uint64(taskMemory)), humanize.IBytes(uint64(most)))
	}
	return nil
}

// A resolver turns the paths in a job into the files that are there now.
type resolver struct {
	namespace.Session
	reads []layout.FileID
}

func (r *resolver) resolve(spec api.JobSpec) (w catalog.Work, err error) {
	switch {
	case len(spec.Inputs)+len(spec.Tagged) > 0 && spec.Tasks > 0 || spec.Job != nil && spec.Map != (api.Program{}):
		return w, api.Invalid("a job has either inputs or a number of tasks, and either an SDK job or a mapper")
	case len(spec.Inputs) > 0 && len(spec.Tagged) > 0:
		return w, api.Invalid("either all of a job's inputs have tags, or none")
	}
	w = catalog.Work{Request: spec.Request(), Overwrite: spec.Overwrite, Admin: r.Admin}
	request := &w.Request
	request.Settings.Owner = r.User
	for _, in := range spec.Sources() {
		if err := api.CheckName(in.Tag); err != nil && len(spec.Tagged) > 0 {
			return w, fmt.Errorf("tag: %w", err)
		}
		if err := r.addSource(request, in); err != nil {
			return w, err
		}
	}
	if request.Settings.SideFiles, err = r.sideFiles(spec.SideFiles); err != nil {
		return w, err
	}
	for program, given := range map[*plan.Program]api.Program{&request.Map: spec.Map, &request.Combine: spec.Combine, &request.Reduce: spec.Reduce} {
		if *program, err = r.program(given); err != nil {
			return w, err
		}
	}
	job, err := r.program(api.Program{Module: spec.Job})
	w.SDKJob = job.Module
	return w, err
}

func (r *resolver) inputs(sources []api.Source) (all []input.File, _ error) {
	for _, in := range sources {
		files, err := r.Inputs(in.Path)
		if err != nil {
			return nil, fmt.Errorf("input %w", err)
		}
		for _, e := range files {
			if f := r.use(e, "dfs:"+e.Path); f.Size > 0 {
				if len(files) == 1 {
					f.Name = cmp.Or(in.Name, f.Name)
				}
				all = append(all, f)
			}
		}
	}
	return all, nil
}

func (r *resolver) addSource(request *plan.Request, tagged api.TaggedInput) error {
	files, err := r.inputs(tagged.Inputs)
	if err != nil {
		return err
	}
	for _, f := range files {
		f.Source = len(request.Sources)
		request.Files = append(request.Files, f)
	}
	mapper, err := r.program(tagged.Map)
	request.Sources = append(request.Sources, plan.Source{Tag: tagged.Tag, Format: tagged.Format, Map: mapper})
	return err
}

func (r *resolver) use(e catalog.Entry, name string) input.File {
	r.Use(e)
	r.reads = append(r.reads, e.ID)
	return input.File{Name: name, Size: e.Size, Stored: e.ID, Digest: e.Digest}
}

func (r *resolver) program(p api.Program) (plan.Program, error) {
	if p.Module == nil {
		return plan.Program{Builtin: builtin.Name(p.Builtin), Usage: p.Usage}, nil
	}
	e, err := r.Find(p.Module.Path)
	if err == nil && (e.Folder || e.Size > plan.MaxModuleBytes) {
		err = api.Invalid("%s: not a WebAssembly module", e.Path)
	}
	if err != nil {
		return plan.Program{}, err
	}
	f := r.use(e, cmp.Or(p.Module.Name, "dfs:"+e.Path))
	// The file's ID, unlike its digest, is not the user's to choose.
	return plan.Program{Usage: p.Usage, Module: plan.Module{Name: f.Name, Digest: fmt.Sprintf("file-%d-%d", e.ID, e.Modified.UnixMilli()), Stored: e.ID, Size: e.Size, Sum: e.Digest}}, nil
}

func (r *resolver) sideFiles(sources []api.Source) (all []input.File, err error) {
	names := sideNames{}
	for _, source := range sources {
		top, err := r.Find(source.Path)
		if err != nil {
			return nil, fmt.Errorf("--file %w", err)
		}
		files, err := r.Files(top.Path)
		if err != nil {
			return nil, err
		}
		for _, e := range files {
			name := path.Join(cmp.Or(source.Name, path.Base(top.Path)), strings.TrimPrefix(e.Path, top.Path))
			if !names.claim(name) {
				return nil, api.Invalid("--file %s: the name %q is taken, or not one that a guest can see", source.Path, name)
			}
			if all = append(all, r.use(e, name)); len(all) > plan.MaxSideFiles {
				return nil, api.Invalid("a job may have at most %d side files", plan.MaxSideFiles)
			}
		}
	}
	return all, nil
}

// sideNames says of each name that is in use whether it is a folder's.
type sideNames map[string]bool

// claim reports whether every node can make a file of that name. If one could not,
// the node would be blamed.
func (n sideNames) claim(name string) bool {
	const maxName, maxPath = 255, 700
	if _, used := n[name]; used || !filepath.IsLocal(name) || name == "." || len(name) > maxPath || strings.ContainsRune(name, 0) {
		return false
	}
	for p := name; p != "."; p = path.Dir(p) {
		if folder, used := n[p]; used && !folder || len(path.Base(p)) > maxName {
			return false
		}
		n[p] = p != name
	}
	return true
}
