package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/flow"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/output"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/manager/namespace"
	"github.com/motley/motley/manager/storage"
	"github.com/motley/motley/manager/workflow"
)

// A site is the cluster as one run sees it. Its relations are files in its owner's staging folder.
type site struct {
	server *Server
	run    api.Run
	work   runWork
}

func (s site) session(tx *catalog.Tx) namespace.Session {
	return s.server.sessionOf(tx, s.run.Owner, s.work.Admin)
}

func (s site) Build(r plan.Request) (plan.Job, error) { return s.server.build(r) }

func (s site) Run(ctx context.Context, job workflow.Job) (core.Ending, error) {
	j := &runningJob{history: job.History, static: job.Static}
	var files []layout.FileID
	var failure error // of the first result that was not kept
	j.keep = func(tx *catalog.Tx, r core.Record) error {
		kept, err := s.keep(tx, j, r)
		if err != nil {
			failure = cmp.Or(failure, err)
			j.cancel()
			return err
		}
		job.Finished(tx, r, kept)
		for _, f := range kept {
			files = append(files, f.Stored)
		}
		return nil
	}
	j.publish = func(*catalog.Tx, core.Ending) ([]layout.FileID, error) { return files, failure }
	ending, err := s.execute(ctx, j, job.Origin, job.Plan, api.RelationFolder(s.run.Owner))
	if ctx.Err() == nil && s.server.ctx.Err() == nil && failure != nil {
		err = failure
	}
	return ending, err
}

// keep makes files of what an attempt has stored, without waiting for its job to end.
func (s site) keep(tx *catalog.Tx, j *runningJob, r core.Record) (files []input.File, _ error) {
	if !r.Part {
		return nil, nil
	}
	contents, err := j.contents(r.Result)
	for i := 0; i < len(contents) && err == nil; i++ {
		w := api.Written{Path: path.Join(api.RelationFolder(s.run.Owner), fmt.Sprint(r.Attempt, "-", i)), Content: contents[i]}
		f := input.File{Name: cmp.Or(j.origin.Activity, "output") + "/" + r.TaskName, Size: w.Content.Size, Digest: w.Content.Digest}
		if f.Stored, err = s.session(tx).Create(w, "", false); err == nil {
			s.hold(tx, f.Stored, w.Path)
			tx.AddOutput(j.ID, describeFile(tx)(f))
		}
		files = append(files, f)
	}
	return files, err
}

func (s site) hold(tx *catalog.Tx, file layout.FileID, p string) {
	// One that its owner has moved elsewhere is no longer ours to expire.
	if tx.PinForRun(s.run.ID, file); strings.HasPrefix(p, api.RelationFolder(s.run.Owner)+"/") {
		tx.Keep(file, time.Now().Add(catalog.RelationTime))
	}
}

// execute runs a plan as a job of its own, which writes as the folder at where would have it.
func (s site) execute(ctx context.Context, j *runningJob, origin catalog.Origin, p plan.Job, where string) (core.Ending, error) {
	server, spec := s.server, s.work.Spec
	if err := server.checkFits(p.TaskMemory()); err != nil {
		return core.Ending{}, err
	}
	j.Job = api.Job{
		Name: origin.Name(s.run.Name, p), Owner: s.run.Owner, Pool: cmp.Or(spec.Pool, s.run.Owner), Priority: cmp.Or(spec.Priority, api.Normal),
		State: api.Running, Submitted: time.Now().UTC(), Output: j.Output, Run: s.run.ID,
	}
	j.origin, p.Settings.Owner = origin, s.run.Owner
	err := server.catalog.Update(func(tx *catalog.Tx) error {
		_, nearest, err := s.session(tx).Writable(where)
		if err == nil {
			p.Settings.Intent, err = server.keeper.NewIntent(nearest.Policy)
		}
		if err != nil {
			return err
		}
		var reads []layout.FileID
		for _, f := range p.Files() {
			reads = append(reads, f.Stored)
		}
		for _, m := range p.Settings.Modules {
			reads = append(reads, m.Stored)
		}
		j.work.Request.Settings.Intent = p.Settings.Intent
		tx.PutIntent(catalog.Intent{ID: p.Settings.Intent.ID, Owner: s.run.Owner})
		j.ID = tx.AddJob(j.Job, rand.Text(), j.work, reads)
		tx.SetOrigin(j.ID, origin)
		tx.AddSources(j.ID, p, describeFile(tx))
		return nil
	})
	if err != nil {
		return core.Ending{}, err
	}
	ctx = server.track(ctx, j)
	defer j.cancel()
	started, err := server.startPlan(j, p, working)
	ending := core.Ending{Err: err}
	if err == nil {
		ending = started.Wait(ctx)
	}
	return ending, server.finish(j, p, ending)
}

func (s site) Claim(files []input.File) ([]bool, error) {
	return catalog.Make(s.server.catalog, func(tx *catalog.Tx) ([]bool, error) {
		entries, whole := make([]catalog.Entry, len(files)), make([]bool, len(files))
		for i, f := range files {
			entries[i], _ = s.session(tx).FindID(f.Stored)
		}
		for i, health := range s.server.keeper.Health(tx, entries) {
			if e := entries[i]; e.ID != 0 && e.Trash == 0 && e.Digest == files[i].Digest && health.Survives >= 0 {
				whole[i] = true
				s.hold(tx, e.ID, e.Path)
			}
		}
		return whole, nil
	})
}

// Publish copies a relation to an output in the cluster, unless that is there already. Other
// outputs are for the client to fetch.
func (s site) Publish(ctx context.Context, o flow.Output, r workflow.Relation) error {
	if !o.Path.Stored() {
		return nil
	}
	files := slices.Concat(r.Published())
	j := &runningJob{}
	there, err := catalog.Get(s.server.catalog, func(tx *catalog.Tx) (there bool, err error) {
		if there = s.holds(tx, o.Path.StoredPath(), files); !there {
			j.Output, _, err = s.session(tx).CheckOutput(o.Path.StoredPath(), s.work.Spec.Overwrite)
		}
		return there, err
	})
	if there || err != nil {
		return output.ExplainKept(err)
	}
	data, names := plan.Input{Tag: plan.Data}, make([]string, len(files))
	for i, f := range files {
		data.Splits, names[i] = append(data.Splits, input.Split{f.Whole()}), f.Name
		data.Splits[i][0].Name = o.Relation + "/" + f.Name
	}
	j.work.Overwrite, j.work.Admin = s.work.Spec.Overwrite, s.work.Admin
	j.publish = func(tx *catalog.Tx, ending core.Ending) ([]layout.FileID, error) {
		return s.server.publish(tx, j, ending.Results, names)
	}
	copying := plan.Job{
		Settings: api.JobOptions{BufferBytes: 1 << 20}.Request().Settings,
		Stages:   []plan.Stage{{Tasks: len(files), Inputs: []plan.Input{data}, Work: plan.Work{Kind: plan.Copy}}},
	}
	_, err = s.execute(ctx, j, catalog.Origin{Run: s.run.ID, Activity: o.Relation}, copying, j.Output)
	return err
}

// holds reports whether a folder is an output with just these files, all readable.
func (s site) holds(tx *catalog.Tx, folder string, files []input.File) bool {
	entries, err := s.session(tx).Files(folder)
	wanted, found := map[string]string{path.Join(folder, output.SuccessMark): layout.EmptyDigest}, map[string]string{}
	for _, f := range files {
		wanted[path.Join(folder, f.Name)] = f.Digest
	}
	for i, health := range s.server.keeper.Health(tx, entries) {
		if health.Survives >= 0 {
			found[entries[i].Path] = entries[i].Digest
		}
	}
	return err == nil && len(entries) == len(wanted) && maps.Equal(wanted, found)
}

// contents returns those of the part and the files that an attempt has stored.
func (j *runningJob) contents(r wire.Result) ([]layout.Content, error) {
	if r.Content == nil || len(r.Made) != len(r.Task.Made) {
		return nil, errForged
	}
	all := append([]layout.Content{*r.Content}, r.Made...)
	for _, c := range all {
		if storage.CheckContent(c, j.work.Request.Settings.Intent.ID) != nil {
			return nil, errForged
		}
	}
	return all, nil
}

var errForged = errors.New("a node reported a part that it cannot have written")
