package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/motley/motley/internal/output"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/s3"
)

func run(ctx context.Context, o runOptions) error {
	started := time.Now()
	token, err := configuredToken()
	if err != nil && !o.local {
		return err
	}
	runner := runOnCluster
	if token == "" || o.local {
		runner = runLocally
		if i := slices.IndexFunc(o.paths(), isStored); i >= 0 {
			return errNoCluster(o.paths()[i])
		}
	}
	home, err := openHome(o.scratch)
	if err != nil {
		return err
	}
	progress, err := runner(ctx, o, home)
	home.close()
	switch {
	case err != nil || o.detach:
	case o.quiet:
		printSkips(os.Stderr, progress) // nothing is left out in silence
	default:
		printSummary(os.Stderr, progress, time.Since(started))
		printHint(os.Stderr, progress, o)
	}
	return err
}

func (o runOptions) jobName() string {
	return cmp.Or(o.name, fmt.Sprintf("%.200s", filepath.Base(cmp.Or(o.job, o.common.mapper.name, o.reduce.name, "identity"))))
}

func (o runOptions) paths() []string {
	paths := []string{o.job, o.combine.name, o.reduce.name, o.output}
	for _, in := range o.inputs() {
		paths = append(append(paths, in.paths...), in.mapper.name)
	}
	for _, f := range o.sideFiles {
		paths = append(paths, f.path)
	}
	return paths
}

// A destination is where a job's result goes, by way of this machine.
type destination interface {
	StagingDir() string
	Expect(part plan.AttemptID)
	Commit(parts []plan.AttemptID) error
}

func (o runOptions) destination(ctx context.Context, home *home) (destination, error) {
	stream, extension := output.Stream{Staging: home.scratch.Path, W: os.Stdout}, plan.Compression(o.Compress).Extension()
	switch {
	case o.output == "":
		return stream, nil
	case s3.IsURL(o.output):
		store, err := home.s3()
		if err != nil {
			return nil, err
		}
		folder, err := store.NewOutput(ctx, o.output, o.overwrite)
		return relay{stream, func(paths []string) error { return folder.Commit(ctx, paths, extension) }}, err
	}
	return output.NewFolder(o.output, extension, o.overwrite, home.scratch)
}

// A relay keeps parts as a stream does, and in the end hands them on.
type relay struct {
	output.Stream
	commit func(paths []string) error
}

func (r relay) Commit(parts []plan.AttemptID) error {
	var paths []string
	for _, part := range parts {
		paths = append(paths, output.PartPath(r.Staging, part))
	}
	return r.commit(paths)
}
