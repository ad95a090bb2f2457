package nodeagent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/nodeagent/worker"
)

const jobDirFormat = "job-%d"

// JobDir returns the folder of a job's files in an agent's scratch folder.
func JobDir(scratchDir string, job plan.JobID) string {
	return filepath.Join(scratchDir, fmt.Sprintf(jobDirFormat, job))
}

// jobsIn finds the jobs whose files an earlier agent has left.
func jobsIn(scratchDir string) map[plan.JobID]*sync.Mutex {
	jobs := map[plan.JobID]*sync.Mutex{}
	entries, _ := os.ReadDir(scratchDir) // a folder that cannot be read fails the first task
	for _, entry := range entries {
		var job plan.JobID
		if _, err := fmt.Sscanf(entry.Name(), jobDirFormat, &job); err == nil {
			jobs[job] = new(sync.Mutex)
		}
	}
	return jobs
}

// keep notes that a job has files here. It is called with a.mu held.
func (a *Agent) keep(job plan.JobID) *sync.Mutex {
	if a.jobs[job] == nil {
		a.jobs[job] = new(sync.Mutex)
	}
	return a.jobs[job]
}

// release removes a job's files. Their folder goes at once, in case the next
// order makes it again.
func (a *Agent) release(job plan.JobID) {
	a.mu.Lock()
	delete(a.jobs, job)
	a.mu.Unlock()
	a.sources.forget(job)
	released := filepath.Join(a.config.ScratchDir, "released-"+rand.Text())
	if os.Rename(JobDir(a.config.ScratchDir, job), released) != nil {
		return // it has no files here
	}
	a.tasks.Go(func() {
		if err := os.RemoveAll(released); err != nil {
			a.config.Log.Warn("job's files not removed", "job", job, "error", err)
		}
	})
}

// A fetchError is a failure to get a stored file from other nodes.
type fetchError struct{ error }

// fetch copies a stored file to path.
func (a *Agent) fetch(ctx context.Context, job plan.JobID, file layout.FileID, size int64, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	err = a.config.Cluster.Fetch(ctx, job, file, size, f)
	if _, ours := errors.AsType[*os.PathError](err); err != nil && !ours {
		err = fetchError{err}
	}
	return errors.Join(err, f.Close())
}

// prepare gets a task's modules compiled and its side files in place.
func (a *Agent) prepare(ctx context.Context, req *worker.Request, filling *sync.Mutex) error {
	job, settings := req.Task.Attempt.Job, &req.Task.Settings
	if err := os.MkdirAll(req.ScratchDir, 0o700); err != nil {
		return err
	}
	for _, m := range settings.Modules {
		err := a.modules.prepare(ctx, m, func() (string, error) {
			if m.Stored == 0 {
				return m.Path, nil
			}
			path := filepath.Join(req.ScratchDir, m.Digest+".wasm")
			return path, a.fetch(ctx, job, m.Stored, m.Size, path)
		})
		if err != nil {
			return err
		}
	}
	if len(settings.SideFiles) == 0 {
		return nil
	}
	filling.Lock()
	defer filling.Unlock()
	settings.FilesDir = filepath.Join(req.ScratchDir, "files")
	if _, err := os.Stat(settings.FilesDir); err == nil {
		return nil
	}
	partial := settings.FilesDir + ".partial"
	fetches, ctx := errgroup.WithContext(ctx)
	fetches.SetLimit(8)
	for _, f := range settings.SideFiles {
		fetches.Go(func() error {
			// The manager has checked that the name stays inside the folder.
			return a.fetch(ctx, job, f.Stored, f.Size, filepath.Join(partial, f.Name))
		})
	}
	if err := fetches.Wait(); err != nil {
		return err
	}
	return os.Rename(partial, settings.FilesDir)
}

// storePart moves the part that an attempt wrote into the cluster's storage.
func (a *Agent) storePart(ctx context.Context, req worker.Request, size int64) (*layout.Content, error) {
	path := worker.OutputPath(req.ScratchDir, req.Task.Attempt)
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer os.Remove(path) //nolint:errcheck // else it goes with the job's folder
	defer f.Close()
	content, err := a.config.Cluster.Store(ctx, req.Task, f, size)
	if err != nil {
		return nil, fmt.Errorf("store the output: %w", err)
	}
	return &content, nil
}
