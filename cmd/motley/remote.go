package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/output"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/sdk/client"
)

// A remoteRun is "motley run" on a cluster. Whatever is local goes there and back.
type remoteRun struct {
	runOptions
	*session
	home *home
}

func runOnCluster(ctx context.Context, o runOptions, home *home) (api.Progress, error) {
	s, err := openSession(o.quiet)
	if err != nil {
		return api.Progress{}, err
	}
	defer s.close()
	r := remoteRun{o, s, home}
	var dest destination
	if !isStored(o.output) {
		if dest, err = o.destination(home); err != nil {
			return api.Progress{}, err
		}
	}
	s.say("running on the cluster at %s; --local would run here", s.address)
	spec, err := r.spec(ctx)
	if err != nil {
		return api.Progress{}, err
	}
	job, err := s.Submit(ctx, spec)
	if err != nil {
		return api.Progress{}, err
	}
	if o.detach {
		_, err = fmt.Println(job.ID)
		return api.Progress{}, err
	}
	s.say("job %d", job.ID)
	ended, err := s.waitFor(ctx, job.ID)
	if err == nil && dest != nil {
		err = r.fetchOutput(ctx, job.Output, dest)
	}
	r.tidy(ctx, job, dest != nil)
	return ended.Progress, err
}

// tidy cancels a job that was interrupted, and deletes output that was only passing through.
func (r remoteRun) tidy(ctx context.Context, job client.Job, temporary bool) {
	interrupted := ctx.Err() != nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if interrupted {
		if _, err := r.Cancel(ctx, job.ID); err != nil {
			r.warn(fmt.Errorf("job %d may still be running: %w", job.ID, err))
		}
	}
	if temporary {
		_ = r.Remove(ctx, client.Removal{Path: job.Output, Recursive: true, Purge: true}) // else it goes in a day
	}
}

func (r remoteRun) spec(ctx context.Context) (spec client.JobSpec, err error) {
	name := filepath.Base(cmp.Or(r.job, r.mapper, r.reduce, "identity"))
	spec = client.JobSpec{
		Name: cmp.Or(r.name, name), Pool: r.pool, Priority: r.priority,
		JobOptions: r.JobOptions, Output: storedPath(r.output), Overwrite: r.overwrite,
	}
	defer r.meter.remove()
	for i, program := range []*client.Program{&spec.Map, &spec.Combine, &spec.Reduce} {
		if *program, err = r.program(ctx, r.programs()[i]); err != nil {
			return spec, err
		}
	}
	if r.job != "" {
		if spec.Job, err = r.module(ctx, r.job); err != nil {
			return spec, err
		}
	}
	if spec.Inputs, err = r.stageInputs(ctx); err != nil {
		return spec, err
	}
	for _, name := range r.sideFiles {
		sources := []client.Source{{Path: storedPath(name)}}
		if !isStored(name) {
			if sources, err = r.StageTree(ctx, name, r.uploading()); err != nil {
				return spec, fmt.Errorf("--file %s: %w", name, err)
			}
		}
		spec.SideFiles = append(spec.SideFiles, sources...)
	}
	if !isStored(r.output) {
		spec.Output, err = r.TemporaryPath(ctx)
	}
	return spec, err
}

func (r remoteRun) uploading() client.PutOptions {
	return client.PutOptions{Progress: r.meter.showBytes("upload")}
}

func (r remoteRun) program(ctx context.Context, name string) (p client.Program, err error) {
	if isBuiltin(name) {
		return client.Program{Builtin: name}, nil
	}
	p.Module, err = r.module(ctx, name)
	return p, explainBuiltins(name, err)
}

func (r remoteRun) module(ctx context.Context, name string) (*client.Source, error) {
	if isStored(name) {
		return &client.Source{Path: storedPath(name)}, nil
	}
	module, err := r.home.loadModule(ctx, name)
	if err != nil {
		return nil, err
	}
	staged, err := r.Stage(ctx, []string{module.Path}, r.uploading())
	if err != nil {
		return nil, err
	}
	return &client.Source{Path: staged[0].Path, Name: name}, nil
}

func (r remoteRun) stageInputs(ctx context.Context) (sources []client.Source, err error) {
	var paths []string
	var places []int // of those in sources
	for _, pattern := range r.inputs {
		if isStored(pattern) {
			sources = append(sources, client.Source{Path: storedPath(pattern)})
			continue
		}
		files, err := r.home.listInputs(ctx, pattern)
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			paths, places, sources = append(paths, f.Path), append(places, len(sources)), append(sources, client.Source{Name: f.Name})
		}
	}
	staged, err := r.Stage(ctx, paths, r.uploading())
	for i, source := range staged {
		sources[places[i]].Path = source.Path
	}
	return sources, err
}

func (r remoteRun) fetchOutput(ctx context.Context, remote string, dest destination) error {
	files, err := r.Match(ctx, remote)
	if err != nil {
		return err
	}
	if r.output == "" {
		return await(ctx, func() error { return r.Cat(ctx, os.Stdout, files...) })
	}
	parts, targets := make([]plan.AttemptID, len(files)), make([]string, len(files))
	for i := range files {
		parts[i].Index = i
		targets[i] = output.PartPath(dest.StagingDir(), parts[i])
	}
	defer r.meter.remove()
	if _, err := r.Download(ctx, files, targets, client.GetOptions{Progress: r.meter.showBytes("download")}); err != nil {
		return err
	}
	return dest.Commit(parts)
}
