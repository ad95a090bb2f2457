package cluster

import (
	"cmp"
	"context"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/manager/catalog"
)

// owns reports whether a caller may see all of an owner's jobs, and cancel them.
func (c caller) owns(owner string) bool { return c.Role == api.Admin || c.Name == owner }

// watches returns the owner whose jobs the caller may list, or "" for all.
func (c caller) watches() string {
	if c.Role == api.User {
		return c.Name
	}
	return ""
}

// findJob returns a job that the caller owns. Viewers, who watch over the whole
// cluster, may also see how others' jobs stand if watch is set.
func (s *Server) findJob(c caller, id plan.JobID, watch bool) (api.Job, error) {
	return catalog.Get(s.catalog, func(tx *catalog.Tx) (api.Job, error) {
		job, found := tx.Job(id)
		switch {
		case !found:
			return job, api.NotFound("there is no job %d", id)
		case !c.owns(job.Owner) && (!watch || c.Role != api.Viewer):
			return api.Job{}, api.Forbidden("job %d belongs to another user", id)
		}
		return job, nil
	})
}

// present adds a running job's progress, and leaves out what is not for the caller.
func (s *Server) present(c caller, job api.Job) api.Job {
	if job.State == api.Running {
		job.Progress, _ = s.manager.Progress(job.ID)
	}
	if !c.owns(job.Owner) {
		job.Failure, job.Output, job.Skew = nil, "", nil
		for i := range job.Stages {
			stage := &job.Stages[i]
			stage.Counters, stage.Skips, stage.Status = nil, nil, ""
		}
	}
	return job
}

func (s *Server) getJob(ctx context.Context, c caller, q api.JobQuery) (api.Job, error) {
	job, err := s.findJob(c, q.ID, true)
	if err != nil || job.State != api.Running {
		return s.present(c, job), err
	}
	if j := s.running(q.ID); j != nil {
		if err := await(ctx, j.ended, q.WaitSeconds); err != nil {
			return job, err
		}
	}
	job, err = s.findJob(c, q.ID, true)
	return s.present(c, job), err
}

// await waits for an end, but no longer than some seconds.
func await(ctx context.Context, ended <-chan struct{}, seconds float64) error {
	select {
	case <-ended:
	case <-ctx.Done():
	case <-time.After(time.Duration(seconds * float64(time.Second))):
	}
	return ctx.Err()
}

func (s *Server) listJobs(_ context.Context, c caller, q api.JobsQuery) (api.Jobs, error) {
	q.Limit = cmp.Or(q.Limit, catalog.PageSize)
	jobs, err := catalog.Get(s.catalog, func(tx *catalog.Tx) ([]api.Job, error) { return tx.Jobs(c.watches(), q), nil })
	for i := range jobs {
		jobs[i] = s.present(c, jobs[i])
	}
	return api.Jobs{Jobs: jobs, More: len(jobs) == q.Limit}, err
}

func (s *Server) jobLogs(_ context.Context, c caller, q api.LogsQuery) (api.Attempts, error) {
	if _, err := s.findJob(c, q.ID, false); err != nil {
		return api.Attempts{}, err
	}
	q.Limit = cmp.Or(q.Limit, catalog.PageSize)
	attempts, err := catalog.Get(s.catalog, func(tx *catalog.Tx) ([]api.Attempt, error) { return tx.NotableAttempts(q), nil })
	return api.Attempts{Attempts: attempts, More: len(attempts) == q.Limit}, err
}

// cancelJob answers once the job's end is recorded, so that a restart cannot undo it.
func (s *Server) cancelJob(ctx context.Context, c caller, q api.JobQuery) (api.Job, error) {
	job, err := s.findJob(c, q.ID, false)
	for err == nil && job.State == api.Running {
		if j := s.running(q.ID); j != nil {
			j.cancel()
		}
		if job, err = s.getJob(ctx, c, api.JobQuery{ID: q.ID, WaitSeconds: 1}); err == nil {
			err = ctx.Err()
		}
	}
	return job, err
}

func (s *Server) replayJob(_ context.Context, c caller, q api.JobQuery) (api.Replay, error) {
	job, err := s.findJob(c, q.ID, false)
	if err != nil {
		return api.Replay{}, err
	}
	return catalog.Get(s.catalog, func(tx *catalog.Tx) (api.Replay, error) {
		p, found := tx.Replay(job.ID)
		switch {
		case job.State != api.Failed:
			return api.Replay{}, api.Conflict("job %d has not failed; it is %s", job.ID, job.State)
		case !found:
			return api.Replay{}, api.NotFound("job %d did not fail in a map or a reduce, or did so over a week ago", job.ID)
		}
		return api.Replay{Plan: p}, nil
	})
}
