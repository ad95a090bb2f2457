package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"iter"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"time"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/input"
)

// Stage uploads local files for a job to read, and returns a Source for each, named
// by its path. They are kept for a day by content, so a second try uploads nothing.
func (c *Client) Stage(ctx context.Context, paths []string, o PutOptions) ([]Source, error) {
	folder, err := c.stagingFolder(ctx)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	items, sources := make([]item, len(paths)), make([]Source, len(paths))
	var digests errgroup.Group
	digests.SetLimit(runtime.GOMAXPROCS(0))
	for i, p := range paths {
		digests.Go(func() error {
			info, err := os.Stat(p)
			if err != nil {
				return err
			}
			it := &items[i]
			it.File = input.File{Name: p, Path: p, Size: info.Size(), ModTime: info.ModTime().UnixNano()}
			err = it.findDigest()
			it.remote = path.Join(folder, it.digest)
			sources[i] = Source{Path: it.remote, Name: p}
			return err
		})
	}
	if err := digests.Wait(); err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	items = slices.DeleteFunc(items, func(it item) bool {
		repeated := seen[it.digest]
		seen[it.digest] = true
		return repeated
	})
	_, err = c.putItems(ctx, folder, items, o)
	return sources, err
}

// StageStream stages what r holds, unless that has lately been staged under the
// same key.
func (c *Client) StageStream(ctx context.Context, r io.Reader, key string, o PutOptions) (Source, error) {
	folder, err := c.stagingFolder(ctx)
	staged := Source{Path: path.Join(folder, fmt.Sprintf("%x", sha256.Sum256([]byte(key))))}
	if there, statErr := c.Stat(ctx, staged.Path); err != nil || statErr == nil && time.Since(there.Modified) < 12*time.Hour {
		return staged, err
	}
	o.Overwrite = true
	_, err = c.PutStream(ctx, r, staged.Path, o)
	return staged, err
}

// StageTree stages a file, or all the files in a folder, as side files under its last name.
func (c *Client) StageTree(ctx context.Context, root string, o PutOptions) ([]Source, error) {
	abs, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	var paths, names []string
	err = walk(root, func(name string, f input.File, folder bool) {
		if !folder {
			paths, names = append(paths, f.Path), append(names, path.Join(filepath.Base(abs), name))
		}
	})
	if err != nil {
		return nil, err
	}
	sources, err := c.Stage(ctx, paths, o)
	for i := range sources {
		sources[i].Name = names[i]
	}
	return sources, err
}

// TemporaryPath returns a new path for a job's output, which goes by itself in a day.
func (c *Client) TemporaryPath(ctx context.Context) (string, error) {
	folder, err := c.stagingFolder(ctx)
	return path.Join(folder, "output-"+rand.Text()), err
}

func (c *Client) stagingFolder(ctx context.Context) (string, error) {
	me, err := c.WhoAmI(ctx)
	return api.StagingFolder(me.Name), err
}

// Submit starts a job.
func (c *Client) Submit(ctx context.Context, spec JobSpec) (Job, error) {
	for _, text := range slices.Concat(spec.Args, spec.Env) {
		if !utf8.ValidString(text) {
			return Job{}, fmt.Errorf("%q: in a cluster, arguments and variables must be valid UTF-8", text)
		}
	}
	spec.Key = cmp.Or(spec.Key, rand.Text()) // so that a lost answer starts no second job
	return call(ctx, c, api.SubmitJob, spec)
}

// Job describes a job.
func (c *Client) Job(ctx context.Context, id JobID) (Job, error) {
	return call(ctx, c, api.GetJob, api.JobQuery{ID: id})
}

// Wait returns a job once it has ended, with an error unless it succeeded. If
// watch is not nil, it is shown the job a few times a second until then.
func (c *Client) Wait(ctx context.Context, id JobID, watch func(Job)) (Job, error) {
	q := api.JobQuery{ID: id, WaitSeconds: 30}
	if watch != nil {
		q.WaitSeconds = 0.25
	}
	for {
		switch job, err := call(ctx, c, api.GetJob, q); {
		case err != nil || job.State == api.Succeeded:
			return job, err
		case job.Failure != nil:
			return job, job.Failure
		case job.State != api.Running:
			return job, fmt.Errorf("job %d has ended as %s", id, job.State)
		case watch != nil:
			watch(job)
		}
	}
}

// Cancel cancels a job, and returns it once it has ended.
func (c *Client) Cancel(ctx context.Context, id JobID) (Job, error) {
	return call(ctx, c, api.CancelJob, api.JobQuery{ID: id})
}

// Jobs yields the jobs that the client may see, the newest first.
func (c *Client) Jobs(ctx context.Context) iter.Seq2[Job, error] {
	return pages(func(last Job) ([]Job, bool, error) {
		page, err := call(ctx, c, api.ListJobs, api.JobsQuery{Before: last.ID})
		return page.Jobs, page.More, err
	})
}

// Logs yields the attempts of a job that printed something or did not succeed.
func (c *Client) Logs(ctx context.Context, id JobID) iter.Seq2[Attempt, error] {
	return pages(func(last Attempt) ([]Attempt, bool, error) {
		page, err := call(ctx, c, api.JobLogs, api.LogsQuery{ID: id, After: last.Serial})
		return page.Attempts, page.More, err
	})
}

// Replay returns what "motley job replay" runs.
func (c *Client) Replay(ctx context.Context, id JobID) ([]byte, error) {
	replay, err := call(ctx, c, api.ReplayJob, api.JobQuery{ID: id})
	return replay.Plan, err
}
