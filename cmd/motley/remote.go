package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/input"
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
		if dest, err = o.destination(ctx, home); err != nil {
			return api.Progress{}, err
		}
	}
	s.say("running on the cluster at %s; --local would run here", s.token.Addresses[0])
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
	spec = client.JobSpec{
		Name: r.jobName(), Pool: r.pool, Priority: r.priority,
		JobOptions: r.JobOptions, Output: storedPath(r.output), Overwrite: r.overwrite,
	}
	defer r.meter.remove()
	if spec.Combine, err = r.program(ctx, r.combine); err != nil {
		return spec, err
	}
	if spec.Reduce, err = r.program(ctx, r.reduce); err != nil {
		return spec, err
	}
	if r.job != "" {
		if spec.Job, err = r.module(ctx, r.job); err != nil {
			return spec, err
		}
	}
	for _, in := range r.inputs() {
		tagged := client.TaggedInput{Tag: in.tag, Format: in.format}
		if tagged.Map, err = r.program(ctx, in.mapper); err != nil {
			return spec, err
		}
		if tagged.Inputs, err = r.stageInputs(ctx, in.paths); err != nil {
			return spec, err
		}
		if in.tag == "" {
			spec.Inputs, spec.Format, spec.Map = tagged.Inputs, tagged.Format, tagged.Map
		} else {
			spec.Tagged = append(spec.Tagged, tagged)
		}
	}
	for _, f := range r.sideFiles {
		sources, err := r.stageSideFile(ctx, f)
		if err != nil {
			return spec, fmt.Errorf("--file %s: %w", f.path, err)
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

func (r remoteRun) stageSideFile(ctx context.Context, f sideFile) ([]client.Source, error) {
	if isStored(f.path) {
		return []client.Source{{Path: storedPath(f.path), Name: f.alias}}, nil
	}
	sources, err := r.StageTree(ctx, f.path, r.uploading())
	for i, source := range sources {
		top, below, _ := strings.Cut(source.Name, "/")
		sources[i].Name = path.Join(cmp.Or(f.alias, top), below)
	}
	return sources, err
}

func (r remoteRun) program(ctx context.Context, p program) (client.Program, error) {
	if p.isBuiltin() {
		return client.Program{Builtin: p.name, Usage: p.Usage}, nil
	}
	module, err := r.module(ctx, p.name)
	return client.Program{Module: module, Usage: p.Usage}, explainBuiltins(p.name, err)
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

func (r remoteRun) stageInputs(ctx context.Context, patterns []string) ([]client.Source, error) {
	var all []input.File
	for _, pattern := range patterns {
		files, err := []input.File{{Path: pattern}}, error(nil)
		if !isStored(pattern) {
			files, err = r.home.listInput(ctx, pattern)
		}
		if all = append(all, files...); err != nil {
			return nil, err
		}
	}
	return r.stage(ctx, all)
}

// stage returns a source for each file, and uploads those that are not in the cluster.
func (r remoteRun) stage(ctx context.Context, files []input.File) ([]client.Source, error) {
	sources := make([]client.Source, len(files))
	var here, objects []int
	for i, f := range files {
		switch sources[i].Name = f.Name; {
		case f.ETag != "":
			objects = append(objects, i)
		case isStored(f.Path):
			sources[i].Path = storedPath(f.Path)
		default:
			here = append(here, i)
		}
	}
	staged, err := r.stageObjects(ctx, mapEach(objects, func(i int) input.File { return files[i] }))
	if err != nil {
		return nil, err
	}
	uploaded, err := r.Stage(ctx, mapEach(here, func(i int) string { return files[i].Path }), r.uploading())
	places := slices.Concat(objects, here)
	for i, source := range slices.Concat(staged, uploaded) {
		sources[places[i]].Path = source.Path
	}
	return sources, err
}

// stageObjects passes objects from S3 to the cluster, whose nodes have no credentials.
func (r remoteRun) stageObjects(ctx context.Context, files []input.File) ([]client.Source, error) {
	const parallel = 4
	sources := make([]client.Source, len(files))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i, f := range files {
		group.Go(func() (err error) {
			object := r.home.openObject(ctx, input.Piece{File: f, End: f.Size})
			defer object.Close()
			options := r.uploading()
			options.SpoolDir = r.home.scratch.Path
			sources[i], err = r.StageStream(ctx, io.NewSectionReader(object, 0, f.Size), fmt.Sprint(f), options)
			return err
		})
	}
	return sources, group.Wait()
}

func (r remoteRun) fetchOutput(ctx context.Context, remote string, dest destination) error {
	files, err := r.Match(ctx, remote)
	if err != nil {
		return err
	}
	if r.output == "" {
		return await(ctx, func() error { return r.Cat(ctx, os.Stdout, files...) })
	}
	parts, targets := stagedParts(dest, len(files))
	defer r.meter.remove()
	if _, err := r.Download(ctx, files, targets, client.GetOptions{Progress: r.meter.showBytes("download")}); err != nil {
		return err
	}
	return dest.Commit(parts)
}
