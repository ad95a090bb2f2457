package campaign

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/motley/motley/internal/guesttest"
	"github.com/motley/motley/sdk/client"
)

const inputPath, modulePath = "/input", "/wordcount.wasm"

// A jobKind is a job, and the lines that it must give.
type jobKind struct {
	spec client.JobSpec
	want []string
}

// A jobClient runs one job after another.
type jobClient struct {
	*ledger
	*client.Client
	*rand.Rand
	kinds []jobKind

	jobs      int
	progress  string             // as last logged
	unchecked map[string]jobKind // by their output
}

func (c *campaign) jobs() workload {
	jc := &jobClient{ledger: c.ledger, Client: c.newClient(), Rand: c.random(), unchecked: map[string]jobKind{}}
	lines, counts := make([]string, 30_000), map[string]int{}
	for i := range lines {
		a, b := fmt.Sprintf("%030x", jc.IntN(5000)), fmt.Sprint(jc.IntN(100))
		lines[i] = a + " " + b + "\n"
		counts[a]++
		counts[b]++
	}
	var totals []string
	for word, n := range counts {
		totals = append(totals, fmt.Sprintf("%s\t%d\n", word, n))
	}
	slices.Sort(totals)
	jc.kinds = []jobKind{
		{client.JobSpec{JobOptions: client.JobOptions{Sorted: true}}, slices.Sorted(slices.Values(lines))},
		{client.JobSpec{Map: client.Program{Builtin: "words"}, Reduce: client.Program{Builtin: "sum"}}, totals},
		{client.JobSpec{Job: &client.Source{Path: modulePath}}, totals},
	}
	ctx := c.t.Context()
	for path, data := range map[string][]byte{inputPath: []byte(strings.Join(lines, "")), modulePath: must(guesttest.Build(ctx, "examples/wordcount"))} {
		must(c.PutStream(ctx, bytes.NewReader(data), path, client.PutOptions{Policy: "rs-3-2", SpoolDir: c.t.TempDir()}))
	}
	return workload{pace: time.Second, steps: []func(context.Context){jc.step}, audit: jc.audit}
}

func (c *jobClient) step(ctx context.Context) {
	kind := c.kinds[c.jobs%len(c.kinds)]
	c.jobs++
	spec := kind.spec
	spec.Inputs, spec.Output = []client.Source{{Path: inputPath}}, fmt.Sprint("/outputs/", c.jobs)
	spec.SplitSize, spec.Reducers, spec.BufferBytes = 50_000+c.Int64N(200_000), 1+c.IntN(6), 4<<20
	err := c.try(ctx, "job", spec.Output, func(ctx context.Context) error {
		job, err := c.Submit(ctx, spec)
		if err == nil {
			job, err = c.Wait(ctx, job.ID, c.logProgress)
		}
		for _, stage := range job.Stages {
			c.count("tasks that ran again", stage.Reruns)
		}
		return err
	})
	if err == nil {
		c.unchecked[spec.Output] = kind
		_ = c.check(ctx, spec.Output) // else the audit does
	}
}

func (c *jobClient) logProgress(job client.Job) {
	now := fmt.Sprintf("job %d, %d running %s", job.ID, job.Running, job.Waiting)
	for _, stage := range job.Stages {
		now += fmt.Sprintf(", %d done", stage.Done)
	}
	if now != c.progress {
		c.progress = now
		c.log.Info(now)
	}
}

func (c *jobClient) check(ctx context.Context, output string) error {
	var text strings.Builder
	err := c.try(ctx, "get", output, func(ctx context.Context) error {
		parts, err := c.Match(ctx, output)
		if err != nil {
			return err
		}
		return c.Cat(ctx, &text, parts...)
	})
	if err != nil {
		return err
	}
	kind, got := c.unchecked[output], slices.Collect(strings.Lines(text.String()))
	if delete(c.unchecked, output); !kind.spec.Sorted {
		slices.Sort(got)
	}
	if !slices.Equal(got, kind.want) {
		c.expect(fmt.Errorf("the job's output %s is wrong: it has %d lines, and should have %d", output, len(got), len(kind.want)))
	}
	c.count("checked: job results", 1)
	_ = c.try(ctx, "remove", output, func(ctx context.Context) error {
		return c.Remove(ctx, client.Removal{Path: output, Recursive: true, Purge: true})
	})
	return nil
}

func (c *jobClient) audit(ctx context.Context) {
	for _, output := range slices.Sorted(maps.Keys(c.unchecked)) {
		c.expect(c.check(ctx, output))
	}
}
