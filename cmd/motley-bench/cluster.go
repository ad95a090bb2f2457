package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/sdk/client"
)

// A clusterBench times a cluster on this machine. After its first error it does nothing.
type clusterBench struct {
	*bench
	ctx           context.Context
	rig           *rig.Rig
	input, module string
	err           error
}

func (b *bench) compareCluster(ctx context.Context) error {
	c := &clusterBench{bench: b, ctx: ctx}
	binary, module, err := b.build(ctx, "examples/wordcount")
	dir := filepath.Join(b.dir, "cluster")
	if c.module, c.err = module, errors.Join(err, os.RemoveAll(dir)); c.err == nil {
		c.input, c.err = zipfText.file(b.dir, b.size, b.seed)
	}
	if c.err == nil {
		c.rig, c.err = rig.Start(ctx, binary, dir)
	}
	if c.err != nil {
		return c.err
	}
	defer os.RemoveAll(dir)
	defer c.rig.Close()
	fmt.Fprintln(b.out, "\n| Cluster | Result | Compared with | Result | Ratio | Peak memory |\n|---|---|---|---|---|---|")

	c.join("a", "b", "c")
	c.transfers("replica-3", 3)
	c.wordCount("replica-3")
	c.smallFiles()
	c.purge("/")
	c.join("d", "e")
	c.overhead("rs-3-2", 5./3)
	healthy := c.transfers("rs-3-2", 5./3)
	c.wordCount("rs-3-2")
	c.rig.Kill("a", "b")
	c.do(func() error { return c.rig.Await(ctx, "down", "a", "b") })
	c.row("get, rs-3-2, two of five nodes down", c.get(), "all up", healthy)
	return c.err
}

func (c *clusterBench) do(step func() error) {
	if c.err == nil {
		c.err = step()
	}
}

func (c *clusterBench) join(names ...string) {
	c.do(func() error { return c.rig.Join(c.ctx, names, "--cpus", "1") })
}

func (c *clusterBench) motley(args ...string) func() error {
	return func() error { return runQuietly(c.rig.Command(c.ctx, args...)) }
}

func (c *clusterBench) diskBytes() (total int64) {
	pieces, _ := filepath.Glob(filepath.Join(c.rig.Dir, "*", "pieces", "*", "*")) // the pattern is valid
	for _, piece := range pieces {
		if info, err := os.Stat(piece); err == nil {
			total += info.Size()
		}
	}
	return total
}

// purge deletes files, and waits until their pieces have gone too.
func (c *clusterBench) purge(path string) {
	c.do(func() error {
		for f, err := range c.rig.List(c.ctx, "/", false) {
			if err == nil && strings.HasPrefix(f.Path, path) {
				err = c.rig.Remove(c.ctx, client.Removal{Path: f.Path, Recursive: true, Purge: true})
			}
			if err != nil {
				return err
			}
		}
		usage, err := c.rig.Usage(c.ctx, "/")
		return errors.Join(err, rig.Until(c.ctx, "the pieces have gone", func() bool { return c.diskBytes() <= usage.StoredBytes+usage.StoredBytes/100 }))
	})
}

func (c *clusterBench) output() string { return filepath.Join(c.rig.Dir, "output") }

// time times run, and calls each of resets before every round.
func (c *clusterBench) time(run func() error, resets ...func()) (m measurement) {
	c.do(func() (err error) {
		m, err = c.repeat(c.ctx, run, func() error {
			for _, reset := range resets {
				reset()
			}
			return errors.Join(c.err, os.RemoveAll(c.output()))
		})
		return err
	})
	return m
}

func (c *clusterBench) row(what string, m measurement, other string, baseline measurement) {
	if c.err == nil {
		fmt.Fprintf(c.out, "| %s | %.2f s | %s | %.2f s | %.2fx | %s |\n", what, m.median().Seconds(), other,
			baseline.median().Seconds(), m.median().Seconds()/baseline.median().Seconds(), humanize.IBytes(uint64(m.peakMemory)))
	}
}

// transfers leaves the input stored at /text, and returns the time to get it.
func (c *clusterBench) transfers(policy string, expansion float64) measurement {
	local := c.time(func() error { return writeAndSync(c.input, int64(float64(c.size)*expansion), c.output()) })
	put := c.time(c.motley("fs", "put", c.input, "dfs:/text", "--policy", policy), func() { c.purge("/") })
	c.row("put, "+policy, put, "writing and syncing the stored bytes", local)
	plain := c.time(func() error { return copyOverHTTPS(c.ctx, c.input, c.output()) })
	get := c.get()
	c.row("get, "+policy, get, "a plain HTTPS copy", plain)
	return get
}

func (c *clusterBench) get() measurement {
	m := c.time(c.motley("fs", "get", "dfs:/text", c.output()))
	c.do(func() error {
		var want, got fingerprint
		if err := errors.Join(want.addFile(c.input, true), got.addFile(c.output(), true)); err != nil || got == want {
			return err
		}
		return errors.New("get gave other bytes than were put")
	})
	return m
}

func (c *clusterBench) wordCount(policy string) {
	var want, got fingerprint
	local := c.time(c.motley("run", "--local", c.module, "-i", c.input, "-o", c.output()))
	c.do(func() (err error) { want, err = fingerprintOf(c.output(), false); return err })
	remote := c.time(c.motley("run", c.module, "-i", "dfs:/text", "-o", "dfs:/counts", "--overwrite"))
	c.do(c.motley("fs", "get", "dfs:/counts", c.output()))
	c.do(func() (err error) {
		if got, err = fingerprintOf(c.output(), false); err == nil && got != want {
			err = errors.New("the cluster counted otherwise than the local run")
		}
		return err
	})
	var maps, localMaps, jobs int
	for job, err := range c.rig.Jobs(c.ctx) {
		if c.err = errors.Join(c.err, err); c.err != nil || jobs == c.rounds {
			break
		}
		maps, localMaps, jobs = maps+job.Stages[0].Tasks, localMaps+job.Stages[0].Local, jobs+1
	}
	c.row(fmt.Sprintf("word count, %s, %d of %d maps local", policy, localMaps, maps), remote, "the local run", local)
}

func (c *clusterBench) smallFiles() {
	const files = 10_000
	dir := filepath.Join(c.rig.Dir, "small")
	c.do(func() error { return os.Mkdir(dir, 0o700) })
	next := zipfLines(rand.New(rand.NewPCG(c.seed, 0)))
	for i := range files {
		var text []byte
		for len(text) < 1000 {
			text = append(next(text), '\n')
		}
		c.do(func() error { return os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), text, 0o600) })
	}
	put := c.time(c.motley("fs", "put", dir, "dfs:/small"), func() { c.purge("/") })
	count := c.time(c.motley("run", c.module, "-i", "dfs:/small", "-o", "dfs:/counts", "--overwrite"))
	c.row("put 10,000 files of 1 kB, replica-3", put, "counting their words", count)
}

// overhead compares what the nodes' disks hold with what the code needs.
func (c *clusterBench) overhead(policy string, expansion float64) {
	c.do(func() error {
		input, err := zipfText.file(c.dir, 16<<20, c.seed)
		before := c.diskBytes()
		var tally client.Tally
		if err == nil {
			tally, err = c.rig.Put(c.ctx, input, "/small", client.PutOptions{Policy: client.Policy(policy)})
		}
		stored, ideal := c.diskBytes()-before, float64(tally.Bytes)*expansion
		fmt.Fprintf(c.out, "| 16 MiB stored, %s | %d B | (k+m)/k | %.0f B | %.4fx | |\n", policy, stored, ideal, float64(stored)/ideal)
		return err
	})
}
