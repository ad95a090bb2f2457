package sim

import (
	"fmt"
	"slices"

	"github.com/motley/motley/internal/layout"
)

// A Job is a job as it truly is. The scheduler is told only its tasks and its input.
type Job struct {
	Name   string
	Submit float64 // seconds

	Maps, Reduces int

	// The mean work of a task, in seconds on a whole core of speed 1.
	MapSeconds, ReduceSeconds float64

	BlockBytes   int64 // that each map reads, if it has input
	Storage      layout.Policy
	ShuffleBytes int64 // from all maps together

	// Map i reads block i of each of these tables, which other jobs may read too. With
	// none, the job has an input of its own.
	Tables []int
}

// A Workload returns the jobs for a seed, in the order of their submission.
type Workload func(seed uint64) []Job

const blockBytes = layout.MaxBlockSize

// A Kind is a job that comes several times.
type Kind struct {
	Job
	Count int
}

// PaperKinds returns the jobs, tasks and counts of Yang, Niu and Lyu. The lengths of the
// tasks and the sizes of the shuffles are ours, after what each job is heavy in.
func PaperKinds() []Kind {
	return []Kind{
		kind("word count, large", 2, 1140, 30, 80, 30, 0.1),
		kind("word count, small", 3, 144, 30, 30, 20, 0.1),
		kind("TeraSort", 3, 132, 15, 30, 80, 1),
		kind("k-means", 5, 108, 45, 0, 0, 0),
		kind("ranked inverted index", 2, 128, 20, 15, 70, 1),
		kind("grep", 2, 145, 20, 2, 20, 0.001),
		kind("adjacency list", 2, 169, 25, 30, 60, 1),
		kind("histogram of movies", 3, 108, 25, 1, 20, 0.001),
		kind("inverted index", 3, 144, 35, 30, 30, 0.3),
		kind("sequence count", 2, 144, 35, 30, 50, 1),
		kind("histogram of ratings", 1, 108, 30, 1, 20, 0.001),
		{Job{Name: "Monte Carlo", Maps: 100, MapSeconds: 40, Reduces: 1, ReduceSeconds: 20}, 2},
	}
}

// interactiveKinds is small queries beside a few long batch jobs.
var interactiveKinds = []Kind{
	kind("batch", 3, 1500, 40, 60, 80, 0.5),
	kind("report", 12, 60, 15, 4, 10, 0.1),
	kind("query", 85, 8, 4, 1, 2, 0.01),
}

func kind(name string, count, maps int, mapSeconds float64, reduces int, reduceSeconds, shuffled float64) Kind {
	return Kind{Job{
		Name: name, Maps: maps, MapSeconds: mapSeconds, Reduces: reduces, ReduceSeconds: reduceSeconds,
		BlockBytes: blockBytes, ShuffleBytes: int64(shuffled * float64(maps) * blockBytes),
	}, count}
}

// BuiltinWorkload returns "paper" or "interactive", with so many seconds between jobs on average.
func BuiltinWorkload(name string, gap float64) (Workload, bool) {
	kinds, known := map[string][]Kind{"paper": PaperKinds(), "interactive": interactiveKinds}[name]
	return Mix(kinds, gap, "replica-3", "rs-3-2", "rs-6-3", "rs-10-4"), known
}

// Mix returns a workload whose jobs arrive in a random order at random times, with
// their inputs stored under each policy in turn.
func Mix(kinds []Kind, gap float64, storage ...layout.Policy) Workload {
	return func(seed uint64) (jobs []Job) {
		for _, k := range kinds {
			jobs = append(jobs, slices.Repeat([]Job{k.Job}, k.Count)...)
		}
		r, now := arrivals.random(seed), 0.0
		r.Shuffle(len(jobs), func(i, j int) { jobs[i], jobs[j] = jobs[j], jobs[i] })
		for i := range jobs {
			j := &jobs[i]
			j.Name, j.Submit, j.Storage = fmt.Sprintf("%d %s", i+1, j.Name), now, storage[i%len(storage)]
			now += gap * r.ExpFloat64()
		}
		return jobs
	}
}
