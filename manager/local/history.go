// Package local is what a manager adds when it runs inside a command: the user's history,
// and a folder for workflows' relations. Any number of commands may share both.
package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/scratch"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/core"
)

// A History is the catalog of one user on one machine.
type History struct {
	*catalog.Catalog
	Owner   string
	dir     string
	process string
}

// OpenHistory opens the history in dir, for a command that has a scratch folder.
func OpenHistory(ctx context.Context, dir string, process *scratch.Dir) (*History, error) {
	h := &History{Owner: "local", dir: dir, process: process.Path}
	if me, err := user.Current(); err == nil {
		h.Owner = me.Username
	}
	path := h.path()
	// SQLite does not wait for another process that is turning a new file into a database.
	lock := flock.New(path + ".lock")
	err := lock.Lock()
	if err == nil {
		h.Catalog, err = catalog.Open(ctx, path, nil)
		err = errors.Join(err, lock.Unlock())
	}
	if err != nil {
		return nil, fmt.Errorf("the history in %s cannot be used, and can be deleted: %w", path, err)
	}
	return h, h.Sweep()
}

func (h *History) path() string { return filepath.Join(h.dir, "history.db") }

// Sweep ends the work of commands that have died.
func (h *History) Sweep() error {
	return h.Update(func(tx *catalog.Tx) error {
		for _, process := range tx.Processes() {
			if process != h.process && !scratch.Live(process) {
				tx.Abandon(process, time.Now())
			}
		}
		return nil
	})
}

// Close deletes old history for a moment at most, and closes it.
func (h *History) Close() error {
	for start, more := time.Now(), true; more && time.Since(start) < 200*time.Millisecond; {
		more, _ = catalog.Make(h.Catalog, func(tx *catalog.Tx) (bool, error) { return tx.Forget(time.Now(), catalog.DefaultHistoryTime), nil }) // else a later command does
	}
	return h.Catalog.Close()
}

// Identity stands for one version of a file, wherever on its disk it is moved. It is empty if there is none.
func Identity(path string) string {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return ""
	}
	return fmt.Sprint(stat.Ino, ":", stat.Size, ":", stat.Mtim.Nano())
}

// describe returns how history knows a file: by its path, or by its name if it is one of our own.
func (h *History) describe(f input.File) catalog.Use {
	use := catalog.Use{Path: f.Name, Identity: cmp.Or(f.ETag, Identity(f.Path)), Digest: f.Digest, Size: f.Size}
	if f.ETag != "" {
		use.Path = f.Path
	} else if path, err := filepath.Abs(f.Path); err == nil && !strings.HasPrefix(path, h.process) && !strings.HasPrefix(path, h.relationsDir()) {
		use.Path = path
	}
	return use
}

// An Entry is one job in the history. Its changes are made in the background, in order.
type Entry struct {
	history *History
	job     api.Job
	err     error // of the first change that failed
	changes []<-chan error
}

// Begin adds a running job.
func (h *History) Begin(name string, origin catalog.Origin, p plan.Job, output string) *Entry {
	e := &Entry{history: h, job: api.Job{Name: name, Owner: h.Owner, Pool: h.Owner, Priority: api.Normal, State: api.Running, Submitted: time.Now(), Output: output}}
	origin.Process = h.process
	e.change(func(tx *catalog.Tx) {
		e.job.ID = tx.AddJob(e.job, rand.Text(), catalog.Work{}, nil)
		tx.SetOrigin(e.job.ID, origin)
		tx.AddSources(e.job.ID, p, h.describe)
	})
	return e
}

func (e *Entry) change(apply func(*catalog.Tx)) {
	for len(e.changes) > 0 && len(e.changes[0]) > 0 {
		e.err, e.changes = cmp.Or(e.err, <-e.changes[0]), e.changes[1:]
	}
	e.changes = append(e.changes, e.history.Queue(func(tx *catalog.Tx) error { apply(tx); return nil }))
}

// Record adds what has become of some attempts. It does not block.
func (e *Entry) Record(records []core.Record) {
	e.change(func(tx *catalog.Tx) {
		for _, r := range records {
			tx.AddAttempt(e.job.ID, r)
		}
	})
}

// End records how the job ended and which files it has published, and waits for all of its changes.
func (e *Entry) End(progress api.Progress, failure error, outputs []input.File) error {
	e.change(func(tx *catalog.Tx) {
		for _, f := range outputs {
			tx.AddOutput(e.job.ID, e.history.describe(f))
		}
		e.job.Progress = progress
		e.job.State, e.job.Failure = core.Outcome(failure)
		tx.EndJob(e.job, time.Now())
	})
	for _, change := range e.changes {
		e.err = cmp.Or(e.err, <-change)
	}
	if e.err != nil {
		return fmt.Errorf("write to the history: %w", e.err)
	}
	return nil
}
