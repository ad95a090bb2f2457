// Package catalog is all that a manager must remember, in SQLite: members, tokens,
// the namespace, where pieces lie, and jobs.
//
// A change is a Go function that runs in a transaction. The statements that it
// executes are appended to the journal before the transaction commits, and a
// restart replays them. So each rule is written once, and a change is durable
// when Update returns. Changes that wait together share one sync.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/ncruces/go-sqlite3"

	"github.com/motley/motley/manager/journal"
)

const (
	readers = 4

	// trimBytes is how much the journal grows before it is trimmed.
	trimBytes = 16 << 20
)

// ErrClosed reports a catalog that takes no more changes.
var ErrClosed = errors.New("the manager is stopping")

// A Catalog is safe for concurrent use.
type Catalog struct {
	Epoch int64

	path      string
	journal   *journal.Journal // or nil
	writer    *conn
	readers   chan *conn
	untrimmed int

	mu      sync.Mutex
	queue   []change
	stopped bool
	wake    chan struct{}
	done    chan struct{}
	err     error // why done was closed
}

type change struct {
	apply  func(*Tx) error
	result chan error
}

// Open opens the catalog at path, and brings it up to date with j. Without a journal it is
// one machine's history, which several processes may share, and whose last changes a
// power cut may undo.
func Open(ctx context.Context, path string, j *journal.Journal) (*Catalog, error) {
	c := &Catalog{path: path, journal: j, readers: make(chan *conn, readers), wake: make(chan struct{}, 1), done: make(chan struct{})}
	err := c.open(ctx, path)
	go c.run(context.WithoutCancel(ctx))
	if err == nil {
		err = c.Update(migrate)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the catalog: %w", err), c.Close())
	}
	return c, nil
}

func (c *Catalog) open(ctx context.Context, path string) (err error) {
	if c.writer, err = openConn(path); err != nil {
		return err
	}
	tx := &Tx{conn: c.writer}
	if c.journal == nil {
		// A command that lasts milliseconds should not end with a checkpoint and its syncs.
		tx.run("PRAGMA wal_autocheckpoint = 250")
		_, err := c.writer.db.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
		return cmp.Or(tx.err, err, c.openReaders(1))
	}
	tx.run("CREATE TABLE IF NOT EXISTS applied (position INTEGER NOT NULL) STRICT")
	tx.run("INSERT INTO applied SELECT 0 WHERE NOT EXISTS (SELECT 1 FROM applied)")
	applied := tx.number("SELECT position FROM applied")
	if err := errors.Join(checkVersion(tx), tx.err); err != nil {
		return err
	}
	if c.Epoch, err = c.journal.Resume(ctx, journal.Position(applied), tx.replay); err != nil {
		return err
	}
	return c.openReaders(readers)
}

func (c *Catalog) openReaders(count int) error {
	for range count {
		reader, err := openConn(c.path)
		if err != nil {
			return err
		}
		c.readers <- reader
	}
	return nil
}

// Close completes the changes that are waiting, and closes the catalog.
func (c *Catalog) Close() (err error) {
	c.mu.Lock()
	c.stopped = true
	c.mu.Unlock()
	c.signal()
	<-c.done
	for range len(c.readers) {
		err = errors.Join(err, (<-c.readers).close())
	}
	return errors.Join(err, c.writer.close())
}

// Done is closed when the catalog takes no more changes. Err then says why.
func (c *Catalog) Done() <-chan struct{} { return c.done }

// Err is for after Done.
func (c *Catalog) Err() error { return c.err }

// View lets look read the catalog as it stands at one moment.
func (c *Catalog) View(look func(*Tx) error) error {
	select {
	case <-c.done:
		return ErrClosed
	case reader := <-c.readers:
		defer func() { c.readers <- reader }()
		tx := &Tx{conn: reader}
		tx.run("BEGIN")
		defer (&Tx{conn: reader}).run("ROLLBACK")
		return tx.outcome(look(tx))
	}
}

// Update makes a change durably, or not at all if apply fails.
func (c *Catalog) Update(apply func(*Tx) error) error { return <-c.Queue(apply) }

// Queue is Update without the wait. Changes are made in the order of the calls.
func (c *Catalog) Queue(apply func(*Tx) error) <-chan error {
	result := make(chan error, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		result <- ErrClosed
	} else {
		c.queue = append(c.queue, change{apply, result})
		c.signal()
	}
	return result
}

// Get is View for a function that has a result.
func Get[T any](c *Catalog, look func(*Tx) (T, error)) (result T, err error) {
	err = c.View(func(tx *Tx) (err error) {
		result, err = look(tx)
		return err
	})
	return result, err
}

// Make is Update for a function that has a result.
func Make[T any](c *Catalog, apply func(*Tx) (T, error)) (result T, err error) {
	err = c.Update(func(tx *Tx) (err error) {
		result, err = apply(tx)
		return err
	})
	return result, err
}

func (c *Catalog) signal() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *Catalog) run(ctx context.Context) {
	defer close(c.done)
	for stopped := false; !stopped; {
		<-c.wake
		c.mu.Lock()
		batch := c.queue
		c.queue, c.stopped = nil, c.stopped || c.err != nil
		stopped = c.stopped
		c.mu.Unlock()

		results := make([]error, len(batch))
		if c.err == nil && len(batch) > 0 {
			// After a failure the log may be ahead of the catalog. Only a restart can tell.
			if c.err = c.commit(ctx, batch, results); c.err != nil {
				c.signal()
			}
		}
		for i, change := range batch {
			if c.err != nil {
				results[i] = fmt.Errorf("%w: %w", ErrClosed, c.err)
			}
			change.result <- results[i]
		}
	}
}

func (c *Catalog) commit(ctx context.Context, batch []change, results []error) error {
	all := &Tx{conn: c.writer}
	all.run("BEGIN IMMEDIATE")
	for i, change := range batch {
		all.run("SAVEPOINT change")
		tx := &Tx{conn: c.writer, err: all.err}
		if results[i] = tx.outcome(change.apply(tx)); results[i] == nil {
			all.logged = append(all.logged, tx.logged...)
		} else {
			all.run("ROLLBACK TO change")
		}
		all.run("RELEASE change")
	}
	if len(all.logged) == 0 || all.err != nil {
		all.run("ROLLBACK")
		return all.err
	}
	if c.journal == nil {
		all.run("COMMIT")
		return all.err
	}
	entry := encodeEntry(all.logged)
	position, err := c.journal.Append(ctx, entry)
	if err != nil {
		return err
	}
	all.commitAt(position)
	if c.untrimmed += len(entry); c.untrimmed < trimBytes || all.err != nil {
		return all.err
	}
	c.untrimmed = 0
	if all.sync(); all.err != nil {
		return all.err
	}
	return c.journal.Trim(ctx, position)
}
