package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/internal/api"
)

// flowArgs returns the command line that runs a workload's example workflow.
func (b *bench) flowArgs(w workload, input, output string) ([]string, error) {
	folder, err := filepath.Abs(filepath.Join(b.checkout, "examples", w.example))
	return []string{"flow", "run", folder, "-p", w.flowInput + "=" + input, "-p", "output=" + output}, err
}

// flow returns Motley as a contender that reuses nothing.
func (b *bench) flow(ctx context.Context, w workload) (contender, error) {
	binary, _, err := b.build(ctx, "examples/wordcount")
	return contender{"Motley", func(ctx context.Context, input, output string) error {
		args, err := b.flowArgs(w, input, output)
		cmd := exec.CommandContext(ctx, binary, append(args, "--local", "--fresh", "--cpus", strconv.Itoa(b.cpus))...)
		cmd.Env = append(cmd.Environ(), "MOTLEY_CACHE="+filepath.Join(b.dir, "cache"))
		return errors.Join(err, runQuietly(cmd))
	}}, err
}

// compareFlows runs TF-IDF on a cluster at several sizes, each with a new manager.
func (b *bench) compareFlows(ctx context.Context) error {
	binary, _, err := b.build(ctx, "examples/wordcount")
	fmt.Fprintln(b.out, "\n| Documents | Tuples | First run | Manager's peak memory | Unchanged rerun | Range |\n|---|---|---|---|---|---|")
	for _, count := range []int64{documents.lines / 100, documents.lines / 10, documents.lines, documents.lines * 4} {
		if err == nil {
			err = b.flowOnCluster(ctx, binary, count)
		}
	}
	return err
}

func (b *bench) flowOnCluster(ctx context.Context, binary string, count int64) error {
	c, dir, source := &clusterBench{bench: b, ctx: ctx}, filepath.Join(b.dir, "cluster"), documents
	source.lines = count
	if c.input, c.err = source.file(b.dir, 0, b.seed); c.err == nil {
		c.rig, c.err = rig.Start(ctx, binary, dir)
	}
	if c.err != nil {
		return c.err
	}
	defer os.RemoveAll(dir)
	defer c.rig.Close()
	args, err := b.flowArgs(tfidf, "dfs:/documents", "dfs:/weights")
	c.err = err
	c.join("a", "b", "c")
	c.do(c.motley("fs", "put", c.input, "dfs:/documents"))
	reruns := c.time(c.motley(args...)) // the round that warms up does the work
	c.do(func() error {
		first, err := c.rig.Run(ctx, api.RunQuery{ID: 1})
		if err != nil {
			return err
		}
		peak, err := peakMemory(c.rig.PID(rig.Manager))
		fmt.Fprintf(b.out, "| %s | %s | %.2f s | %s | %.2f s | %.2f-%.2f s |\n", humanize.Comma(count), humanize.Comma(first.Activities[len(first.Activities)-1].Tuples),
			first.Ended.Sub(first.Submitted).Seconds(), humanize.IBytes(peak), reruns.median().Seconds(), reruns.times[0].Seconds(), reruns.times[len(reruns.times)-1].Seconds())
		return err
	})
	return c.err
}

// peakMemory returns the most that a process has had resident, as Linux has counted it.
func peakMemory(pid int) (uint64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	var kibibytes uint64
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(line, &kibibytes)
	return kibibytes << 10, err
}
