package nodeagent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/output"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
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

// fetch joins files, stored or local, in a new one at path.
func (a *Agent) fetch(ctx context.Context, job plan.JobID, path string, files ...input.File) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	joined, err := os.Create(path)
	if err != nil {
		return err
	}
	var offset int64
	for _, f := range files {
		if err == nil && f.Size > 0 {
			err, offset = a.fetchOne(ctx, job, f, io.NewOffsetWriter(joined, offset)), offset+f.Size
		}
	}
	return errors.Join(err, joined.Close())
}

func (a *Agent) fetchOne(ctx context.Context, job plan.JobID, f input.File, w *io.OffsetWriter) error {
	if a.config.Cluster == nil {
		return input.CopyLocal(w, f)
	}
	err := a.config.Cluster.Fetch(ctx, job, f.Stored, f.Size, w)
	if _, ours := errors.AsType[*os.PathError](err); err != nil && !ours {
		return fetchError{err}
	}
	return err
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
			return path, a.fetch(ctx, job, path, input.File{Stored: m.Stored, Size: m.Size})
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
	for name, files := range settings.SideFilesByName() {
		fetches.Go(func() error {
			// The manager has checked that the name stays inside the folder.
			return a.fetch(ctx, job, filepath.Join(partial, name), files...)
		})
	}
	if err := fetches.Wait(); err != nil {
		return err
	}
	return os.Rename(partial, settings.FilesDir)
}

// storeOutput moves the part and the files that an attempt wrote into the cluster's storage.
func (a *Agent) storeOutput(ctx context.Context, req worker.Request, r *wire.Result) error {
	r.Content, r.Made = new(layout.Content), make([]layout.Content, len(r.Task.Made))
	writes, ctx := errgroup.WithContext(ctx)
	writes.SetLimit(8)
	writes.Go(func() error {
		return a.store(ctx, req.Task, output.PartPath(req.ScratchDir, req.Task.Attempt), r.Content)
	})
	for i, made := range r.Task.Made {
		writes.Go(func() error {
			return a.store(ctx, req.Task, output.MadePath(req.ScratchDir, req.Task.Attempt, made.Number), &r.Made[i])
		})
	}
	err := writes.Wait()
	if err != nil {
		r.Content, r.Made = nil, nil
	}
	return err
}

func (a *Agent) store(ctx context.Context, t plan.Task, path string, content *layout.Content) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer os.Remove(path) //nolint:errcheck // else it goes with the job's folder
	defer f.Close()
	info, err := f.Stat() // a worker's word for its size is not taken
	if err != nil {
		return err
	}
	if *content, err = a.config.Cluster.Store(ctx, t, f, info.Size()); err != nil {
		return fmt.Errorf("store the output: %w", err)
	}
	return nil
}
