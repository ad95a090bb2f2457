package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/scratch"
	"github.com/motley/motley/manager"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/nodeagent"
	"github.com/motley/motley/sched"
)

// diskTempDir is for temporary files that must not be held in memory, as those
// in /tmp often are.
const diskTempDir = "/var/tmp"

// cacheVariable names the environment variable that moves the cache.
const cacheVariable = "MOTLEY_CACHE"

// A localCluster is one manager and one agent inside this process.
type localCluster struct {
	scratch  *scratch.Dir
	cacheDir string
	offered  sched.Capacity
	manager  *manager.Manager
	agent    *nodeagent.Agent
	log      *slog.Logger
	showBar  bool
}

func startLocal(ctx context.Context, o runOptions) (*localCluster, error) {
	level := slog.LevelWarn
	if o.verbose {
		level = slog.LevelDebug
	}
	c := &localCluster{
		log:     slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})),
		showBar: !o.quiet && !o.verbose && isTerminal(os.Stderr),
	}
	if err := c.start(ctx, o); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *localCluster) start(ctx context.Context, o runOptions) (err error) {
	scratchRoot := diskTempDir
	if c.cacheDir = userCacheDir(); c.cacheDir != "" {
		scratchRoot = filepath.Join(c.cacheDir, "scratch")
	}
	if c.scratch, err = scratch.New(cmp.Or(o.scratch, scratchRoot)); err != nil {
		return err
	}
	c.cacheDir = cmp.Or(c.cacheDir, c.scratch.Path)

	if c.offered, err = nodeagent.Detect(ctx); err != nil {
		return fmt.Errorf("measure this machine: %w", err)
	}
	c.offered.Cores = cmp.Or(float64(o.cpus), c.offered.Cores)
	if c.manager, err = manager.Start(c.log); err != nil {
		return err
	}
	conn, err := c.manager.Connect()
	if err != nil {
		return err
	}
	c.agent, err = nodeagent.Start(ctx, conn, nodeagent.Config{
		Name:       "local",
		Offered:    c.offered,
		ScratchDir: c.scratch.Path,
		CacheDir:   filepath.Join(c.cacheDir, "compiled"),
		Log:        c.log,
	})
	return err
}

// userCacheDir returns Motley's folder in the user's cache, or "" if the user
// has none to write to.
func userCacheDir() string {
	dir, err := os.UserCacheDir()
	dir = filepath.Join(dir, "motley")
	if chosen := os.Getenv(cacheVariable); chosen != "" {
		dir, err = filepath.Abs(chosen)
	}
	if err != nil || os.MkdirAll(dir, 0o700) != nil {
		return ""
	}
	return dir
}

func (c *localCluster) dirs() moduleDirs {
	return moduleDirs{copies: c.scratch.Path, builds: filepath.Join(c.cacheDir, "builds")}
}

// run runs a job to its end.
func (c *localCluster) run(ctx context.Context, p plan.Job, onPart func(plan.AttemptID)) (core.Ending, error) {
	if need := p.TaskMemory(); need > c.offered.MemoryBytes {
		return core.Ending{}, fmt.Errorf("a task needs %s of memory and this machine has %s; lower --memory or --buffer",
			humanize.IBytes(uint64(need)), humanize.IBytes(uint64(c.offered.MemoryBytes)))
	}
	job := c.manager.Submit(p, onPart)
	defer showProgress(os.Stderr, job, c.showBar)()
	ending := job.Wait(ctx)
	return ending, ending.Err
}

func (c *localCluster) close() {
	if c.agent != nil {
		c.agent.Close()
	}
	if c.manager != nil {
		c.manager.Close()
	}
	if c.scratch != nil {
		if err := c.scratch.Close(); err != nil {
			c.log.Warn("scratch folder not removed; a later run will try again", "error", err)
		}
	}
}
