package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/output"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/sched"
)

// A runningJob is one that the catalog has no ending for yet.
type runningJob struct {
	api.Job
	work   catalog.Work
	cancel context.CancelFunc
	ended  chan struct{}

	// publish gives the files of a job that has succeeded their names, and returns them.
	publish func(*catalog.Tx, core.Ending) ([]layout.FileID, error)

	// These are for the jobs of a run, which a restart does not resume: the run starts new ones.
	origin  catalog.Origin
	history []core.Record
	static  bool
	keep    func(*catalog.Tx, core.Record) error // is given each success, if it is set
}

// track makes a job known as running, and returns what ends if it is cancelled.
func (s *Server) track(ctx context.Context, j *runningJob) context.Context {
	ctx, j.cancel = context.WithCancel(ctx)
	j.ended = make(chan struct{})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs[j.ID] = j
	return ctx
}

func (s *Server) running(id plan.JobID) *runningJob {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.jobs[id]
}

// resumeJobs goes on with the jobs that the last manager left. It returns once the
// core has them, since a node is told to delete the files of any job that it lacks.
func (s *Server) resumeJobs() error {
	jobs, err := catalog.Make(s.catalog, func(tx *catalog.Tx) ([]api.Job, error) {
		tx.DropLiveAttempts()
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
		if job.Run == 0 {
			s.drive(job, work, p)
			continue
		}
		stopped := errors.New("the manager restarted; its workflow goes on in a new job")
		if err := s.finish(&runningJob{Job: job, work: work, ended: make(chan struct{})}, p, core.Ending{Err: stopped}); !errors.Is(err, stopped) {
			return err
		}
	}
	return err
}

// drive takes a job to its end, in the background. If it has a plan, the core has
// it when drive returns.
func (s *Server) drive(job api.Job, work catalog.Work, p plan.Job) {
	// Only a user cancels a job: it outlives the manager.
	j := &runningJob{Job: job, work: work}
	ctx := s.track(context.WithoutCancel(s.ctx), j)
	j.publish = func(tx *catalog.Tx, ending core.Ending) ([]layout.FileID, error) {
		names := make([]string, len(ending.Results))
		for i := range names {
			names[i] = output.PartName(i, len(names)) + work.Request.Compression.Extension()
		}
		return s.publish(tx, j, ending.Results, names)
	}
	var started *manager.Job
	var err error
	if p.Stages != nil {
		started, err = s.startPlan(j, p, working)
	}
	go func() {
		defer j.cancel()
		if p.Stages == nil {
			if p, err = s.plan(ctx, j); err == nil {
				started, err = s.startPlan(j, p, working)
			}
		}
		ending := core.Ending{Err: err}
		if err == nil {
			ending = started.Wait(ctx)
		}
		_ = s.finish(j, p, ending) // which has recorded it
	}()
}

// The plans that a job may run in one epoch, whose attempts must be told apart.
const (
	describing = iota
	surveying
	working
	steps
)

func (s *Server) build(r plan.Request) (plan.Job, error) {
	return catalog.Get(s.catalog, func(tx *catalog.Tx) (plan.Job, error) { return plan.Build(r, shelf{tx}) })
}

// plan makes and records a job's plan.
func (s *Server) plan(ctx context.Context, j *runningJob) (plan.Job, error) {
	p, err := manager.Plan(j.work.Request, j.work.SDKJob, s.build, func(prelude plan.Job) (core.Ending, error) {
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
		s.catalog.Queue(func(tx *catalog.Tx) error {
			tx.SetPlan(j.ID, p)
			tx.AddSources(j.ID, p, describeFile(tx))
			return nil
		})
	}
	return p, err
}

func (s *Server) startPlan(j *runningJob, p plan.Job, step int) (*manager.Job, error) {
	submitted := core.Submitted{
		Job: j.ID, Plan: p, Pool: j.Pool, Priority: sched.Priority(j.Priority.Steps()), Prelude: step != working, Static: j.static, History: j.history,
		Inputs: map[plan.StageID][]sched.Input{}, Generation: steps*int(s.catalog.Epoch) + step,
	}
	err := s.catalog.View(func(tx *catalog.Tx) error {
		if step == working && j.Run == 0 {
			submitted.History = tx.Records(j.ID)
		}
		for i, stage := range p.Stages {
			for task := 0; task < stage.Tasks && stage.ReadsFiles(); task++ {
				submitted.Inputs[plan.StageID(i)] = append(submitted.Inputs[plan.StageID(i)], shelf{tx}.locate(stage.Reads(task)))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.manager.Submit(submitted, (&recorder{catalog: s.catalog, job: j, forRestart: step == working && j.Run == 0}).add), nil
}

// finish publishes a job's output and records its end, in one step, unless the manager
// is stopping. It returns the job's error.
func (s *Server) finish(j *runningJob, p plan.Job, ending core.Ending) error {
	if s.ctx.Err() != nil {
		return manager.ErrClosed
	}
	intent := j.work.Request.Settings.Intent.ID
	var files []layout.FileID
	end := func(tx *catalog.Tx) (err error) {
		if ending.Err == nil {
			s.noteReads(tx, p)
			files, err = j.publish(tx, ending)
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
		return err
	}
	state, _ := core.Outcome(ending.Err)
	took := time.Since(j.Submitted)
	s.metrics.JobEnded(state, took)
	s.Log.Info("job ended", "job", j.ID, "name", j.Name, "owner", j.Owner, "state", state, "seconds", took.Round(time.Millisecond).Seconds())
	s.mu.Lock()
	delete(s.jobs, j.ID)
	s.mu.Unlock()
	close(j.ended)
	s.keeper.Inspect(files)
	if _, isFailure := errors.AsType[*api.Failure](ending.Err); isFailure {
		return s.conclude(j.Job, ending).Failure
	}
	return ending.Err
}

// publish makes a job's output folder, with a name there for each part.
func (s *Server) publish(tx *catalog.Tx, j *runningJob, results []wire.Result, names []string) ([]layout.FileID, error) {
	var parts []api.Written
	for i, r := range results {
		contents, err := j.contents(r)
		if err != nil {
			return nil, err
		}
		parts = append(parts, api.Written{Path: names[i], Content: contents[0]})
	}
	files, err := s.sessionOf(tx, j.Owner, j.work.Admin).Publish(j.Output, j.work.Overwrite, parts)
	for i := 0; i < len(names) && err == nil; i++ {
		tx.AddOutput(j.ID, describeFile(tx)(input.File{Name: "output/" + names[i], Stored: files[1+i]}))
	}
	return files, err
}

func (s *Server) conclude(job api.Job, ending core.Ending) api.Job {
	job.Progress = ending.Progress
	if job.State, job.Failure = core.Outcome(ending.Err); job.Failure != nil {
		node, _ := s.roster.Node(peer.ID(job.Failure.Node))
		job.Failure.Node = node.Name
	}
	return job
}
