package sim

import (
	"math"
	"slices"

	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/core"
)

// A Result is what happened in a trial. Times are seconds from the first submission.
type Result struct {
	Trial
	Jobs  []JobResult
	Bound float64 // on the makespan, by the work alone

	Maps, LocalMaps    int // that had input
	Backups, Preempted int
	CrossRackBytes     float64 // of tasks and moves alike
	Moved              peer.Traffic

	spans []span
}

// A JobResult is when a job's steps were.
type JobResult struct {
	Name, Pool                  string
	Submit, Start, MapsEnd, End float64
}

// A span is an attempt.
type span struct {
	machine    int
	start, end float64
	wasted     bool
}

func newResult(t Trial, jobs []*job) Result {
	r := Result{Trial: t, Bound: t.Cluster.workBound(t.Seed, jobs)}
	for _, j := range jobs {
		r.Jobs = append(r.Jobs, JobResult{Name: j.Name, Pool: j.pool, Submit: j.Submit, Start: math.Inf(1)})
	}
	return r
}

func (r *Result) add(record core.Record, j *job, machine int) {
	times, succeeded := &r.Jobs[j.id], record.Outcome == wire.Succeeded
	times.Start = min(times.Start, seconds(record.Started))
	if succeeded && record.Attempt.Stage == mapStage {
		times.MapsEnd = seconds(record.Ended)
		r.Maps += count(j.BlockBytes > 0)
		r.LocalMaps += count(record.Local)
	}
	r.Backups += count(record.Backup)
	r.Preempted += count(record.Outcome == wire.Preempted)
	if r.Timeline {
		r.spans = append(r.spans, span{machine, seconds(record.Started), seconds(record.Ended), !succeeded})
	}
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Makespan returns when the last job ended.
func (r Result) Makespan() (end float64) {
	for _, j := range r.Jobs {
		end = max(end, j.End)
	}
	return end
}

// Times sums up how long some jobs took, from submission to end.
type Times struct {
	Mean    float64 `json:"mean_seconds"`
	P95     float64 `json:"p95_seconds"`
	Slowest float64 `json:"slowest_seconds"`
}

// A Summary holds the mean of each figure over some trials.
type Summary struct {
	Times
	Jobs           int     `json:"jobs"`
	Makespan       float64 `json:"makespan_seconds"`
	Bound          float64 `json:"bound_seconds"`
	LocalShare     float64 `json:"local_share"`
	Backups        float64 `json:"backups"`
	Preempted      float64 `json:"preempted"`
	CrossRackBytes float64 `json:"cross_rack_bytes"`

	Pools map[string]Times `json:"pools,omitempty"`
}

// Summarize sums up trials that differ only in their seeds.
func Summarize(results ...Result) Summary {
	s, n := Summary{Times: timesOf(results, ""), Jobs: len(results[0].Jobs), Pools: map[string]Times{}}, float64(len(results))
	for _, r := range results {
		s.Makespan += r.Makespan() / n
		s.Bound += r.Bound / n
		s.LocalShare += float64(r.LocalMaps) / float64(max(r.Maps, 1)) / n
		s.Backups += float64(r.Backups) / n
		s.Preempted += float64(r.Preempted) / n
		s.CrossRackBytes += r.CrossRackBytes / n
	}
	for _, p := range results[0].Cluster.Pools {
		if times := timesOf(results, p.Name); times != (Times{}) { // unless it had no job
			s.Pools[p.Name] = times
		}
	}
	return s
}

// timesOf takes the jobs of one pool, or of all.
func timesOf(results []Result, pool string) (t Times) {
	trials := 0.0
	for _, r := range results {
		var took []float64
		var sum float64
		for _, j := range r.Jobs {
			if pool == "" || j.Pool == pool {
				took, sum = append(took, j.End-j.Submit), sum+j.End-j.Submit
			}
		}
		if slices.Sort(took); len(took) > 0 {
			t = Times{t.Mean + sum/float64(len(took)), t.P95 + took[(len(took)*95+99)/100-1], t.Slowest + took[len(took)-1]}
			trials++
		}
	}
	trials = max(trials, 1)
	return Times{t.Mean / trials, t.P95 / trials, t.Slowest / trials}
}
