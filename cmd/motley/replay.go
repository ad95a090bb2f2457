package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/output"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/sdk/client"
)

func replayCommand() *cobra.Command {
	var with program
	cmd := clusterCommand("replay ID", "Run a job's failed task again on this machine, with the same input", forEach(func(ctx context.Context, s *session, arg string) error {
		encoded, err := withJobID(arg, func(id client.JobID) ([]byte, error) { return s.Replay(ctx, id) })
		if err != nil {
			return err
		}
		home, err := openHome("")
		if err != nil {
			return err
		}
		defer home.close()
		r := replay{session: s, home: home}
		if err := wire.Decode(encoded, &r.job); err != nil {
			return err
		}
		return r.run(ctx, with)
	}))
	cmd.Long = cmd.Short + `.

What the task emits goes to stdout. A reduce's input is made by running the job's
maps here first.`
	cmd.Example = `  motley job replay 7
  motley job replay 7 --with ./mended
  motley job replay 7 --with identity > input.txt`
	cmd.Flags().StringVar(&with.name, "with", "", "run `PROGRAM` in place of the one that failed; identity prints the task's input")
	return cmd
}

// A replay is a plan from the cluster, which is made to run on this machine.
type replay struct {
	*session
	home *home
	job  plan.Job
}

func (r *replay) run(ctx context.Context, with program) error {
	started, work := time.Now(), &r.job.Stages[len(r.job.Stages)-1].Work
	work.OutputDir = r.home.scratch.Path
	if err := r.fetch(ctx); err != nil {
		return err
	}
	if with.name != "" {
		if err := r.substitute(ctx, work, with); err != nil {
			return err
		}
	}
	cluster, err := startLocal(ctx, runOptions{}, r.home, func(ctx context.Context, p input.Piece) input.Handle {
		return r.Open(ctx, client.File{ID: p.Stored, Size: p.Size}, p.End)
	})
	if err != nil {
		return err
	}
	defer cluster.close()
	ending, err := cluster.run(ctx, r.job, ignoreRecords)
	if err != nil {
		return err
	}
	printSummary(os.Stderr, ending.Progress, time.Since(started))
	return await(ctx, func() error { return output.Stream{Staging: work.OutputDir, W: os.Stdout}.Commit(ending.Parts()) })
}

// fetch downloads the modules and side files. The input is read where it is.
func (r *replay) fetch(ctx context.Context) error {
	settings := &r.job.Settings
	for i, m := range settings.Modules {
		path := filepath.Join(r.home.scratch.Path, fmt.Sprint("module-", i))
		if err := r.download(ctx, input.File{Name: m.Name, Stored: m.Stored, Size: m.Size}, path); err != nil {
			return err
		}
		// The cluster's name for the module means nothing in this machine's cache.
		local, err := r.home.loadModule(ctx, path)
		if local.Name = m.Name; err != nil {
			return err
		}
		settings.Modules[i] = local
		for p := range r.job.Programs {
			if p.Module == m {
				p.Module = local
			}
		}
	}
	for i, f := range settings.SideFiles {
		if settings.SideFiles[i].Name = filepath.Clean("/" + f.Name); f.Size == 0 {
			continue
		}
		path := filepath.Join(r.home.scratch.Path, fmt.Sprint("side-", i))
		if err := r.download(ctx, f, path); err != nil {
			return err
		}
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		settings.SideFiles[i] = input.File{Name: settings.SideFiles[i].Name, Path: path, Size: f.Size, ModTime: info.ModTime().UnixNano()}
	}
	return nil
}

func (r *replay) download(ctx context.Context, f input.File, path string) error {
	_, err := r.Download(ctx, []client.File{{Path: f.Name, ID: f.Stored, Size: f.Size}}, []string{path}, client.GetOptions{})
	if err != nil {
		return fmt.Errorf("the job's %s is no longer there: %w", f.Name, err)
	}
	return nil
}

func (r *replay) substitute(ctx context.Context, work *plan.Work, with program) error {
	p := with.outline()
	if err := r.home.load(ctx, &p); err != nil {
		return err
	}
	runsGuest := func(s plan.Step) bool { return s.Program.IsGuest() }
	switch step := slices.IndexFunc(work.Steps, runsGuest); {
	case p.IsGuest() && (slices.ContainsFunc(work.Steps[step+1:], runsGuest) || work.Query != nil):
		return usagef("the task has a query or several programs, so --with takes only identity")
	case p.IsGuest():
		if r.job.Settings.Modules = append(r.job.Settings.Modules, p.Module); step >= 0 {
			work.Steps[step].Program = p
			return nil
		}
	case p.Builtin == builtin.Identity:
		work.Combiners, work.Tagged, work.Steps, work.Query, work.Fields = nil, false, nil, nil, nil
	default:
		return usagef("--with takes a module, a folder or identity")
	}
	for i := range max(len(work.Sources), 1) {
		s := work.Source(i)
		if p.IsGuest() {
			p.SDK, p.Usage = s.Map.SDK, s.Map.Usage
		}
		if s.Map, s.Rows = p, s.Rows && p.IsGuest(); i < len(work.Sources) {
			work.Sources[i] = s
		}
	}
	work.Program = p
	return nil
}
