package cluster

import (
	"sync"

	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/core"
)

// A recorder logs a job's records without holding up the next task. A crash can then
// lose only the last few, whose tasks run again.
type recorder struct {
	catalog    *catalog.Catalog
	job        *runningJob
	forRestart bool

	mu      sync.Mutex
	waiting []core.Record // for one change, which costs far less than one for each
}

func (r *recorder) add(records []core.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.waiting) == 0 {
		r.catalog.Queue(r.write)
	}
	r.waiting = append(r.waiting, records...)
	for _, record := range records {
		if r.job.keep != nil && record.Outcome == wire.Succeeded {
			r.catalog.Queue(func(tx *catalog.Tx) error { return r.job.keep(tx, record) }) // alone, since it may fail
		}
	}
}

func (r *recorder) write(tx *catalog.Tx) error {
	r.mu.Lock()
	records := r.waiting
	r.waiting = nil
	r.mu.Unlock()
	for _, record := range records {
		if tx.AddAttempt(r.job.ID, record); r.forRestart && record.Outcome != wire.Running {
			tx.AddRecord(record)
		}
	}
	return nil
}
