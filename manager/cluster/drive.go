package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/manager"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/manager/storage"
	"github.com/motley/motley/sched"
)

// A runningJob is one that the catalog has no ending for yet.
type runningJob struct {
	api.Job
	work   catalog.Work
	cancel context.CancelFunc
	ended  chan struct{}
}

func (s *Server) running(id plan.JobID) *runningJob {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.jobs[id]
}

// resumeJobs goes on with the jobs that the last manager left. It returns once the
// core has them, since a node is told to delete the files of any job that it lacks.
func (s *Server) resumeJobs() error {
	jobs, err := catalog.Get(s.catalog, func(tx *catalog.Tx) ([]api.Job, error) {
		// Under a job limit the first to come back gets the place.
		jobs, begun := tx.RunningJobs(), map[plan.JobID]int{}
		for _, job := range jobs {
			begun[job.ID] = min(tx.CountRecords(job.ID), 1)
		}
		slices.SortStableFunc(jobs, func(a, b api.Job) int {
			return cmp.Or(begun[b.ID]-begun[a.ID], b.Priority.Steps()-a.Priority.Steps())
		})
		return jobs, nil
	})
	for _, job := range jobs {
		var work catalog.Work
		var p plan.Job
		if err := s.catalog.View(func(tx *catalog.Tx) error { work, p = tx.Work(job.ID); return nil }); err != nil {
			return err
		}
		s.drive(job, work, p)
	}
	return err
}

// drive takes a job to its end, in the background. If it has a plan, the core has
// it when drive returns.
func (s *Server) drive(job api.Job, work catalog.Work, p plan.Job) {
	// Only a user cancels a job: it outlives the manager.
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.ctx))
	j := &runningJob{job, work, cancel, make(chan struct{})}
	s.mu.Lock()
	s.jobs[j.ID] = j
	s.mu.Unlock()

	var started *manager.Job
	var err error
	if p.Stages != nil {
		started, err = s.startPlan(j, p, working)
	}
	go func() {
		defer cancel()
		if p.Stages == nil {
			if p, err = s.plan(ctx, j); err == nil {
				started, err = s.startPlan(j, p, working)
			}
		}
		ending := core.Ending{Err: err}
		if err == nil {
			ending = started.Wait(ctx)
		}
		if s.ctx.Err() == nil {
			s.finish(j, p, ending)
		}
	}()
}

// The plans that a job may run in one epoch, whose attempts must be told apart.
const (
	describing = iota
	surveying
	working
	steps
)

// plan makes and records a job's plan.
func (s *Server) plan(ctx context.Context, j *runningJob) (plan.Job, error) {
	build := func(r plan.Request) (plan.Job, error) {
		return catalog.Get(s.catalog, func(tx *catalog.Tx) (plan.Job, error) { return plan.Build(r, shelf{tx}) })
	}
	p, err := manager.Plan(j.work.Request, j.work.SDKJob, build, func(prelude plan.Job) (core.Ending, error) {
		started, err := s.startPlan(j, prelude, map[plan.Kind]int{plan.Describe: describing, plan.Survey: surveying}[prelude.Stages[0].Work.Kind])
		if err != nil {
			return core.Ending{}, err
		}
		ending := started.Wait(ctx)
		return ending, ending.Err
	})
	if err == nil {
		err = s.checkFits(p.TaskMemory())
	}
	if err == nil {
		// The plan comes before its records in the log, so nothing need wait for it.
		s.catalog.Queue(func(tx *catalog.Tx) error { tx.SetPlan(j.ID, p); return nil })
	}
	return p, err
}

func (s *Server) startPlan(j *runningJob, p plan.Job, step int) (*manager.Job, error) {
	submitted := core.Submitted{
		Job: j.ID, Plan: p, Pool: j.Pool, Priority: sched.Priority(j.Priority.Steps()), Prelude: step != working,
		Inputs: map[plan.StageID][]sched.Input{}, Generation: steps*int(s.catalog.Epoch) + step,
	}
	err := s.catalog.View(func(tx *catalog.Tx) error {
		if step == working {
			submitted.History = tx.Records(j.ID)
		}
		for i, stage := range p.Stages {
			for _, in := range stage.Inputs {
				for _, split := range in.Splits {
					submitted.Inputs[plan.StageID(i)] = append(submitted.Inputs[plan.StageID(i)], shelf{tx}.locate(split))
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.manager.Submit(submitted, s.recorder(step == working)), nil
}

// recorder logs records without holding up the next task. A crash can then lose
// only the last few, whose tasks run again.
func (s *Server) recorder(forRestart bool) func([]core.Record) {
	return func(records []core.Record) {
		s.catalog.Queue(func(tx *catalog.Tx) error {
			for _, r := range records {
				if !r.Revoked {
					tx.AddAttempt(r)
				}
				if forRestart {
					tx.AddRecord(r)
				}
			}
			return nil
		})
	}
}

// finish publishes a job's output and records its end, in one step.
func (s *Server) finish(j *runningJob, p plan.Job, ending core.Ending) {
	intent := j.work.Request.Settings.Intent.ID
	var files []layout.FileID
	end := func(tx *catalog.Tx) (err error) {
		if ending.Err == nil {
			files, err = s.publish(tx, j, ending)
		}
		tx.EndIntent(intent)
		if tx.EndJob(s.conclude(j.Job, ending), time.Now()); ending.Failed != nil {
			tx.AddReplay(j.ID, p.Replay(*ending.Failed), time.Now())
		}
		return err
	}
	err := s.catalog.Update(end)
	if err != nil && !errors.Is(err, catalog.ErrClosed) {
		ending.Err = err
		err = s.catalog.Update(end)
	}
	if err != nil {
		s.Log.Error("the end of a job was not recorded", "job", j.ID, "error", err)
		return
	}
	s.mu.Lock()
	delete(s.jobs, j.ID)
	s.mu.Unlock()
	close(j.ended)
	s.keeper.Sweep(intent)
	s.keeper.Inspect(files)
}

func (s *Server) publish(tx *catalog.Tx, j *runningJob, ending core.Ending) ([]layout.FileID, error) {
	var parts []layout.Content
	for _, r := range ending.Results {
		if r.Content == nil || storage.CheckContent(*r.Content, j.work.Request.Settings.Intent.ID) != nil {
			return nil, errors.New("a node reported a part that it cannot have written")
		}
		parts = append(parts, *r.Content)
	}
	session := s.session(tx, caller{Token: api.Token{Name: j.Owner}})
	session.Admin = j.work.Admin
	return session.Publish(j.Output, j.work.Overwrite, parts, j.work.Request.Compression.Extension())
}

func (s *Server) conclude(job api.Job, ending core.Ending) api.Job {
	job.Progress, job.State = ending.Progress, api.Failed
	switch failure, isFailure := errors.AsType[*api.Failure](ending.Err); {
	case ending.Err == nil:
		job.State = api.Succeeded
	case errors.Is(ending.Err, core.ErrCancelled):
		job.State = api.Cancelled
	case isFailure:
		node, _ := s.roster.Node(peer.ID(failure.Node))
		job.Failure = new(*failure)
		job.Failure.Node = node.Name
	default:
		job.Failure = &api.Failure{Cause: ending.Err.Error()}
	}
	return job
}
