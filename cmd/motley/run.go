package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/output"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/manager/core"
)

// A destination is where a job's result goes.
type destination interface {
	StagingDir() string
	Expect(part plan.AttemptID)
	Commit(parts []plan.AttemptID) error
}

func run(ctx context.Context, o runOptions) error {
	started := time.Now()
	cluster, err := startLocal(ctx, o)
	if err != nil {
		return err
	}
	ending, err := runOn(ctx, cluster, o)
	cluster.close()
	switch {
	case err != nil && ctx.Err() != nil:
		return errors.New("interrupted")
	case errors.Is(err, syscall.EPIPE):
		return nil // the reader, such as head, has all that it wants
	case err == nil && !o.quiet:
		printSummary(os.Stderr, ending, time.Since(started), o)
	}
	return err
}

func runOn(ctx context.Context, cluster *localCluster, o runOptions) (core.Ending, error) {
	var dest destination = output.Stream{Staging: cluster.scratch.Path, W: os.Stdout}
	if o.output != "" {
		var err error
		if dest, err = output.NewFolder(o.output, o.overwrite, cluster.scratch); err != nil {
			return core.Ending{}, err
		}
	}
	request, err := o.resolve(ctx, cluster)
	if err != nil {
		return core.Ending{}, err
	}
	request.OutputDir = dest.StagingDir()
	job, err := plan.Build(request, input.OpenLocal)
	if err != nil {
		return core.Ending{}, err
	}
	ending, err := cluster.run(ctx, job, dest.Expect)
	printLogs(os.Stderr, ending.Logs)
	if err != nil {
		return ending, err
	}
	commit := func() error { return dest.Commit(ending.Parts) }
	if o.output == "" {
		return ending, await(ctx, commit)
	}
	return ending, commit()
}

// resolve turns the names on the command line into files and programs.
func (o runOptions) resolve(ctx context.Context, cluster *localCluster) (plan.Request, error) {
	r := o.request
	var files []input.File
	err := await(ctx, func() (err error) {
		files, err = input.List(o.inputs, os.Stdin, cluster.scratch.Path)
		return err
	})
	if err != nil {
		return r, err
	}
	r.Files = files
	if r.Settings.FilesDir, err = copySideFiles(o.sideFiles, cluster.scratch.Path); err != nil {
		return r, err
	}
	for _, p := range []struct {
		name    string
		program *plan.Program
	}{{o.mapper, &r.Map}, {o.combine, &r.Combine}, {o.reduce, &r.Reduce}} {
		if *p.program, err = loadProgram(ctx, p.name, cluster.dirs()); err != nil {
			return r, err
		}
	}
	if o.job == "" {
		return r, nil
	}
	module, err := loadModule(ctx, o.job, cluster.dirs())
	if err != nil {
		return r, err
	}
	described, err := cluster.run(ctx, plan.DescribeJob(r.Settings, module), func(plan.AttemptID) {})
	if err != nil {
		return r, err
	}
	if err := r.UseSDKJob(module, described.Description); err != nil {
		return r, fmt.Errorf("%s: %w", module.Name, err)
	}
	return r, nil
}
