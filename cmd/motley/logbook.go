package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/manager/local"
)

// A logbook enters a local job in the user's history. The job does not depend on that, so
// a failure is only a warning.
type logbook struct {
	open   func() (*local.History, error)
	entry  *local.Entry
	output string // if it is a folder
	err    error
}

// openLogbook opens the history while the job is being prepared.
func openLogbook(ctx context.Context, home *home) *logbook {
	l := &logbook{open: sync.OnceValues(func() (*local.History, error) { return home.openHistory(ctx) })}
	go l.open() //nolint:errcheck // the next call returns it
	return l
}

func (l *logbook) begin(o runOptions, job plan.Job) {
	history, err := l.open()
	if l.err = err; err != nil {
		return
	}
	if o.output != "" && isFolder(o.output) {
		l.output, _ = filepath.Abs(o.output) // as the destination has
	}
	for _, f := range o.sideFiles {
		files, _ := input.Tree(f.path) // which have just been copied
		job.Settings.SideFiles = append(job.Settings.SideFiles, files...)
	}
	l.entry = history.Begin(o.jobName(), catalog.Origin{}, job, cmp.Or(l.output, o.output))
}

func (l *logbook) record(records []core.Record) {
	if l.entry != nil {
		l.entry.Record(records)
	}
}

func (l *logbook) end(progress api.Progress, failure error) {
	var parts []input.File
	if failure == nil && l.output != "" {
		parts, l.err = input.Matches(l.output)
	}
	if stdoutClosed(failure) {
		failure = nil
	}
	if l.entry != nil {
		l.err = cmp.Or(l.entry.End(progress, failure, parts), l.err)
	}
}

func (l *logbook) close() {
	history, err := l.open()
	if err == nil {
		err = history.Close()
	}
	if err = cmp.Or(l.err, err); err != nil {
		fmt.Fprintf(os.Stderr, "warning: this job is missing from 'motley sql' and 'motley lineage': %s\n", printable(err.Error()))
	}
}
