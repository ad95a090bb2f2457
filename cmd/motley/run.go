package main

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/motley/motley/internal/output"
	"github.com/motley/motley/internal/plan"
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
			return usagef("%s is in a cluster, and this run is on one machine; log in to the cluster, and leave out --local", o.paths()[i])
		}
	}
	home, err := openHome(o.scratch)
	if err != nil {
		return err
	}
	progress, err := runner(ctx, o, home)
	home.close()
	if err == nil && !o.quiet && !o.detach {
		printSummary(os.Stderr, progress, time.Since(started))
		printHint(os.Stderr, progress, o)
	}
	return err
}

func (o runOptions) programs() []string { return []string{o.mapper, o.combine, o.reduce} }

func (o runOptions) paths() []string {
	return slices.Concat(o.inputs, o.sideFiles, o.programs(), []string{o.job, o.output})
}

// A destination is where on this machine a job's result goes.
type destination interface {
	StagingDir() string
	Expect(part plan.AttemptID)
	Commit(parts []plan.AttemptID) error
}

func (o runOptions) destination(home *home) (destination, error) {
	if o.output == "" {
		return output.Stream{Staging: home.scratch.Path, W: os.Stdout}, nil
	}
	return output.NewFolder(o.output, o.overwrite, home.scratch)
}
