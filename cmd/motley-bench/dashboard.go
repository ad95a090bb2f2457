package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
)

const crowdNodes, crowdTasks, crowdTaskTime = 1000, 100_000, 3 * time.Second

var dashboardPages = []string{
	"", "?span=day&from=500", "node?name=node-0500", "jobs", "jobs?search=none", "job?id=1", "job?id=1&before=20000", "pools", "runs", "files", "sql", "metrics",
}

// outputPages are there once the job has ended.
var outputPages = []string{"files?path=/out", "files?path=/out/part-50000", "lineage?path=/out/part-50000", "lineage?path=/out"}

// timeDashboard fetches each page of a large cluster, while a large job runs and after it.
func (b *bench) timeDashboard(ctx context.Context) error {
	return b.withRig(ctx, "crowd", nil, b.timePages)
}

func (b *bench) timePages(ctx context.Context, r *rig.Rig, _ string) error {
	if _, err := gatherCrowd(ctx, r, crowdNodes, crowdTaskTime); err != nil {
		return err
	}
	job, err := r.Submit(ctx, api.JobSpec{Output: "/out", JobOptions: api.JobOptions{Tasks: crowdTasks}})
	if err != nil {
		return err
	}
	err = rig.Until(ctx, "a third of the job is done", func() bool {
		job, _ := r.Job(ctx, job.ID) // an error is one more reason to wait
		return len(job.Stages) > 0 && job.Stages[0].Done > crowdTasks/3
	})
	token, _ := auth.ParseToken(r.Token) // which has worked
	conn := api.NewConn(token)
	during, duringErr := b.fetchEach(ctx, conn, dashboardPages)
	if now, _ := r.Job(ctx, job.ID); now.State != api.Running {
		err = cmp.Or(err, errors.New("the job ended before every page had been timed; use fewer --rounds"))
	}
	job, waitErr := r.Wait(ctx, job.ID, nil)
	after, afterErr := b.fetchEach(ctx, conn, slices.Concat(dashboardPages, outputPages))
	peak, peakErr := peakMemory(r.PID(rig.Manager))
	if err := cmp.Or(err, duringErr, waitErr, afterErr, peakErr); err != nil {
		return err
	}
	fmt.Fprintln(b.out, "| Page | While the job runs: median, slowest | After it |\n|---|---|---|")
	for _, page := range slices.Concat(dashboardPages, outputPages) {
		fmt.Fprintf(b.out, "| `/%s` | %s | %s |\n", page, during[page], after[page])
	}
	_, err = fmt.Fprintf(b.out, "\nThe job took %.0f s. The manager's peak memory was %s.\n", job.Ended.Sub(job.Submitted).Seconds(), humanize.IBytes(peak))
	return err
}

func (b *bench) fetchEach(ctx context.Context, conn *api.Conn, pages []string) (map[string]string, error) {
	results := map[string]string{}
	for _, page := range pages {
		var m measurement
		for range b.rounds {
			start := time.Now()
			if err := fetch(ctx, conn, page); err != nil {
				return nil, fmt.Errorf("/%s: %w", page, err)
			}
			m.times = append(m.times, time.Since(start))
		}
		slices.Sort(m.times)
		results[page] = fmt.Sprintf("%d ms, %d ms", m.median().Milliseconds(), slices.Max(m.times).Milliseconds())
	}
	return results, nil
}

func fetch(ctx context.Context, conn *api.Conn, page string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "/"+page, nil)
	if err != nil {
		return err
	}
	response, err := conn.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return err
}
