package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/sdk/client"
)

const (
	soakUsers = 3 // each with one job at a time

	// soakRetention is so short that history and trash soon go as fast as they come.
	soakRetention = "20s"

	soakRows, samplesPerRow = 16, 20
)

var soakAgents = []string{"a", "b", "c"}

// soak runs small jobs on real agents for a long time, and prints what the processes hold as it goes.
func (b *bench) soak(ctx context.Context) error {
	return b.withRig(ctx, "soak", []string{"--history", soakRetention, "--trash", soakRetention}, func(ctx context.Context, r *rig.Rig, module string) error {
		if err := r.Join(ctx, soakAgents, "--cpus", "1"); err != nil {
			return err
		}
		if _, err := r.Put(ctx, module, "/wordcount.wasm", client.PutOptions{}); err != nil {
			return err
		}
		all, ctx := errgroup.WithContext(ctx)
		working, stop := context.WithCancel(ctx)
		pace := rate.NewLimiter(rate.Limit(b.jobRate), 1)
		var jobs atomic.Int64
		for i := range soakUsers {
			u := soakUser{r, fmt.Sprint("/user-", i), rand.New(rand.NewPCG(b.seed, uint64(i)))}
			all.Go(func() (err error) {
				for err == nil && pace.Wait(working) == nil {
					err = u.runJob(ctx)
					jobs.Add(1)
				}
				return err
			})
		}
		all.Go(func() error {
			defer stop()
			return b.watchSoak(ctx, r, &jobs)
		})
		return all.Wait()
	})
}

type soakUser struct {
	*rig.Rig
	folder string
	random *rand.Rand
}

// runJob uploads some text, has its words counted, and checks the total. One job in
// ten is cancelled, and one in ten fails.
func (u soakUser) runJob(ctx context.Context) error {
	var text []byte
	for range 500 {
		text = fmt.Appendln(text, "the word", strings.Repeat("x", 1+u.random.IntN(50)))
	}
	spec := client.JobSpec{
		Job: &client.Source{Path: "/wordcount.wasm"}, Inputs: []client.Source{{Path: u.folder + "/text"}}, Output: u.folder + "/counts", Overwrite: true,
		JobOptions: client.JobOptions{SplitSize: int64(len(text)/3 + 1), Reducers: 2},
	}
	if _, err := u.PutStream(ctx, bytes.NewReader(text), spec.Inputs[0].Path, client.PutOptions{Overwrite: true}); err != nil {
		return err
	}
	fate := u.random.IntN(10)
	cancelled, doomed := fate == 0, fate == 1
	if doomed {
		spec.MemoryBytes = 64 << 10
	}
	job, err := u.Submit(ctx, spec)
	if err != nil {
		return err
	}
	if cancelled {
		_, err := u.Cancel(ctx, job.ID)
		return err
	}
	switch job, err = u.Wait(ctx, job.ID, nil); {
	case doomed && job.State == api.Failed:
		return nil
	case doomed:
		return cmp.Or(err, fmt.Errorf("job %d succeeded with no memory", job.ID))
	case err != nil:
		return fmt.Errorf("job %d: %w", job.ID, err)
	}
	return u.checkTotal(ctx, spec.Output, len(bytes.Fields(text)))
}

func (u soakUser) checkTotal(ctx context.Context, output string, words int) error {
	var counts strings.Builder
	parts, err := u.Match(ctx, output)
	if err = cmp.Or(err, u.Cat(ctx, &counts, parts...)); err != nil {
		return err
	}
	for line := range strings.Lines(counts.String()) {
		_, count, _ := strings.Cut(strings.TrimSpace(line), "\t")
		n, _ := strconv.Atoi(count) // anything else spoils the total
		words -= n
	}
	if words != 0 {
		return fmt.Errorf("the counts in %s are off by %d", output, -words)
	}
	return nil
}

// watchSoak prints the median footprints of each part of the soak.
func (b *bench) watchSoak(ctx context.Context, r *rig.Rig, jobs *atomic.Int64) error {
	fmt.Fprintln(b.out, "| Until | Jobs | The manager: memory | Descriptors | Catalog | Log | The agents: memory | Descriptors | Disk | Files | Their workers: memory |")
	fmt.Fprintln(b.out, "|---|---|---|---|---|---|---|---|---|---|---|")
	ticker := time.NewTicker(b.duration / (soakRows * samplesPerRow))
	defer ticker.Stop()
	for row, start := 0, time.Now(); row < soakRows; row++ {
		var f footprints
		for range samplesPerRow {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-ticker.C:
			}
			if err := f.sample(ctx, r); err != nil {
				return err
			}
		}
		fmt.Fprintf(b.out, "| %v | %d | %s |\n", time.Since(start).Round(time.Second), jobs.Load(), f)
	}
	return nil
}
