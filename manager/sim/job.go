package sim

import (
	"fmt"
	"slices"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/sched"
)

const (
	taskMemory = api.DefaultMemoryBytes + plan.Arenas*api.DefaultBufferBytes

	// jitter is how far a task's work may be from its stage's mean.
	jitter = 0.15
)

// The stages of a job.
const mapStage, reduceStage plan.StageID = 0, 1

// A job is a Job in one run.
type job struct {
	Job
	id   plan.JobID
	seed uint64
	pool string

	tables  []table
	outputs []float64 // bytes of map output, by machine
}

func (c Cluster) newJobs(seed uint64, given []Job) (jobs []*job) {
	var submits float64
	for _, p := range c.Pools {
		submits += p.Submits
	}
	r := pools.random(seed)
	for i, g := range given {
		j, draw := &job{Job: g, id: plan.JobID(i), seed: seed, pool: "default"}, r.Float64()*submits
		for _, p := range c.Pools {
			if draw >= 0 {
				j.pool, draw = p.Name, draw-p.Submits
			}
		}
		jobs = append(jobs, j)
	}
	return jobs
}

// work returns the true work of a task, which is the same in each of its attempts.
func (j *job) work(stage plan.StageID, task int) float64 {
	mean := [...]float64{mapStage: j.MapSeconds, reduceStage: j.ReduceSeconds}[stage]
	return mean * (1 + jitter*(2*lengths.random(j.seed, int(j.id), int(stage), task).Float64()-1))
}

func (j *job) totalWork() (work float64) {
	for stage, tasks := range [...]int{mapStage: j.Maps, reduceStage: j.Reduces} {
		for task := range tasks {
			work += j.work(plan.StageID(stage), task)
		}
	}
	return work
}

func (j *job) plan() plan.Job {
	p := plan.Job{
		Settings: plan.Settings{BufferBytes: taskMemory / plan.Arenas},
		Stages:   []plan.Stage{{Tasks: j.Maps, Work: plan.Work{Kind: plan.Map, Partitions: j.Reduces}}},
	}
	if j.Reduces > 0 {
		p.Stages = append(p.Stages, plan.Stage{Tasks: j.Reduces, Work: plan.Work{Kind: plan.Reduce}, Inputs: []plan.Input{{Edge: plan.Partitioned, From: mapStage}}})
	}
	return p
}

// submit stores a job's input as the cluster would, and gives the job to the core.
func (s *simulation) submit(j *job) error {
	j.outputs = make([]float64, len(s.machines))
	var inputs []sched.Input
	if j.tables = s.tablesOf(j); j.tables != nil {
		inputs = make([]sched.Input, j.Maps)
	}
	for i := range inputs {
		in := &inputs[i]
		for _, t := range j.tables {
			stripe := t[i].stripe
			holders, others := s.holders(t[i])
			if len(holders) == 0 && len(others) < stripe.Data {
				return fmt.Errorf("job %s: with so many nodes down, some of its %s input cannot be read", j.Name, stripe.Shape)
			}
			in.Bytes, in.Width = in.Bytes+j.BlockBytes, stripe.Data
			for _, m := range holders {
				at := slices.IndexFunc(in.Holders, func(h sched.Holding) bool { return h.Node == sched.NodeID(m.id) })
				if at < 0 {
					at, in.Holders = len(in.Holders), append(in.Holders, sched.Holding{Node: sched.NodeID(m.id)})
				}
				in.Holders[at].Bytes += j.BlockBytes
			}
		}
	}
	s.step(core.Submitted{Job: j.id, Plan: j.plan(), Pool: j.pool, Inputs: map[plan.StageID][]sched.Input{mapStage: inputs}})
	return nil
}

// sources returns how many bytes a task on m reads from each other machine.
func (s *simulation) sources(j *job, id plan.TaskID, m *machine) (from []source) {
	if id.Stage == reduceStage {
		for i, bytes := range j.outputs {
			if bytes > 0 {
				from = append(from, source{s.machines[i], bytes / float64(j.Reduces)})
			}
		}
	} else {
		for _, t := range j.tables {
			from = append(from, s.read(t[id.Index], m)...)
		}
	}
	return slices.DeleteFunc(from, func(s source) bool { return s.machine == m })
}
