package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager"
	"github.com/motley/motley/manager/bus"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/nodeagent"
	"github.com/motley/motley/sched"
)

const localNode peer.ID = "local"

// A localCluster is one manager and one agent inside this process.
type localCluster struct {
	offered sched.Capacity
	bus     *bus.Bus
	manager *manager.Manager
	agent   *nodeagent.Agent
	lastJob atomic.Int64
	meter   *meter
	open    remoteOpener
}

type remoteOpener func(context.Context, input.Piece) input.Handle

func startLocal(ctx context.Context, o runOptions, home *home, open remoteOpener) (*localCluster, error) {
	c := &localCluster{meter: newMeter(o.quiet || o.verbose), open: open}
	if err := c.start(ctx, o, home); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *localCluster) start(ctx context.Context, o runOptions, home *home) (err error) {
	log := newLog(slog.LevelWarn, o.verbose)
	if c.offered, err = nodeagent.Detect(ctx); err != nil {
		return fmt.Errorf("measure this machine: %w", err)
	}
	c.offered.Cores = cmp.Or(float64(o.cpus), c.offered.Cores)
	if c.bus, err = bus.Start(log); err != nil {
		return err
	}
	if c.manager, err = manager.Start(c.bus, manager.Config{Log: log, Scheduling: sched.Default}); err != nil {
		return err
	}
	conn, err := c.bus.Connect(nats.CustomInboxPrefix(wire.Inbox.Of(localNode)))
	if err != nil {
		return err
	}
	c.agent, err = nodeagent.Start(ctx, conn, nodeagent.Config{
		ID: localNode, Offered: c.offered, ScratchDir: home.scratch.Path, CacheDir: filepath.Join(home.cacheDir, "compiled"), Log: log, OpenRemote: c.open,
	})
	return err
}

func (c *localCluster) newJob() plan.JobID { return plan.JobID(c.lastJob.Add(1)) }

// execute runs a job to its end, and then shows what its tasks printed, after label.
func (c *localCluster) execute(ctx context.Context, s core.Submitted, label string, record func([]core.Record)) (core.Ending, error) {
	if need := s.Plan.TaskMemory(); need > c.offered.MemoryBytes {
		return core.Ending{}, fmt.Errorf("a task needs %s of memory and this machine has %s; lower --memory or --buffer",
			memory(need), memory(c.offered.MemoryBytes))
	}
	var logs taskLogs
	ending := c.manager.Submit(s, func(records []core.Record) {
		for _, r := range records {
			logs.add(api.Attempt{Task: label + r.TaskName, Outcome: string(r.Outcome), Stderr: r.Log})
		}
		record(records)
	}).Wait(ctx)
	c.meter.remove()
	logs.print(os.Stderr)
	return ending, ending.Err
}

// run is execute for a command's one job, whose progress it shows.
func (c *localCluster) run(ctx context.Context, p plan.Job, record func([]core.Record)) (core.Ending, error) {
	id := c.newJob()
	watching, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		service.Every(watching, progressPeriod, func() {
			if progress, running := c.manager.Progress(id); running {
				c.meter.showJob("", progress)
			}
		})
	})
	defer c.meter.remove()
	defer watcher.Wait()
	defer stop()
	return c.execute(ctx, core.Submitted{Job: id, Plan: p}, "", record)
}

func ignoreRecords([]core.Record) {}

func (c *localCluster) close() {
	if c.agent != nil {
		c.agent.Close()
	}
	if c.manager != nil {
		c.manager.Close()
	}
	if c.bus != nil {
		c.bus.Close()
	}
}

// runLocally runs a job on this machine.
func runLocally(ctx context.Context, o runOptions, home *home) (api.Progress, error) {
	logbook := openLogbook(ctx, home)
	defer logbook.close()
	cluster, err := startLocal(ctx, o, home, home.openObject)
	if err != nil {
		return api.Progress{}, err
	}
	defer cluster.close()
	dest, err := o.destination(ctx, home)
	if err != nil {
		return api.Progress{}, err
	}
	request, sdkJob, err := o.resolve(ctx, home)
	if err != nil {
		return api.Progress{}, err
	}
	request.OutputDir = dest.StagingDir()
	job, err := manager.Plan(request, sdkJob,
		func(r plan.Request) (plan.Job, error) { return plan.Build(r, home.shelf(ctx)) },
		func(prelude plan.Job) (core.Ending, error) { return cluster.run(ctx, prelude, ignoreRecords) })
	if err != nil {
		return api.Progress{}, err
	}
	logbook.begin(o, job)
	ending, err := cluster.run(ctx, job, func(records []core.Record) {
		logbook.record(records)
		for _, r := range records {
			if r.Part {
				dest.Expect(r.Attempt)
			}
		}
	})
	if commit := func() error { return dest.Commit(ending.Parts()) }; err == nil && o.output == "" {
		err = await(ctx, commit)
	} else if err == nil {
		err = commit()
	}
	logbook.end(ending.Progress, err)
	return ending.Progress, err
}

// resolve turns the names on the command line into files and programs.
func (o runOptions) resolve(ctx context.Context, home *home) (r plan.Request, sdkJob plan.Module, err error) {
	r = o.outline()
	programs := []*plan.Program{&r.Combine, &r.Reduce}
	for source, in := range o.inputs() {
		programs = append(programs, &r.Sources[source].Map)
		for _, pattern := range in.paths {
			files, err := home.listInput(ctx, pattern)
			if err != nil {
				return r, sdkJob, err
			}
			for _, f := range files {
				f.Source = source
				r.Files = append(r.Files, f)
			}
		}
	}
	r.Settings.FilesDir, err = copySideFiles(o.sideFiles, home.scratch.Path)
	for i := 0; i < len(programs) && err == nil; i++ {
		err = home.load(ctx, programs[i])
	}
	if err == nil && o.job != "" {
		sdkJob, err = home.loadModule(ctx, o.job)
	}
	return r, sdkJob, err
}
