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

	// entryOverhead is about what JetStream adds to each entry.
	entryOverhead = 128
)

// trimBytes is how much the journal grows before it is trimmed. Tests lower it.
var trimBytes = 16 << 20

// ErrClosed reports a catalog that takes no more changes.
var ErrClosed = errors.New("the manager is stopping")

// ErrRegrouped is why a catalog takes no more changes after [Tx.Regroup].
var ErrRegrouped = errors.New("other managers keep the log from now on")

// A Journal is as in package journal.
type Journal interface {
	Resume(ctx context.Context, after journal.Position, apply func(journal.Position, []byte) error) (epoch int64, err error)
	Append(ctx context.Context, entry []byte) (journal.Position, error)
	Trim(ctx context.Context, before journal.Position) error
}

// A Catalog is safe for concurrent use.
type Catalog struct {
	Epoch int64

	path      string
	journal   Journal // or nil
	writer    *conn
	readers   chan *conn
	opened    int // readers
	untrimmed int
	synced    journal.Position // when the journal was last trimmed

	mu      sync.Mutex
	hooks   Hooks
	queue   []change
	stopped bool
	wake    chan struct{}
	done    chan struct{}
	err     error // why done was closed
}

// Hooks let others keep up with a catalog. They must be quick.
type Hooks struct {
	// Logged is given each entry that changes something, before that change is visible.
	Logged func(journal.Position, []byte)

	// Held returns how far another manager's catalog has been synced. The journal is
	// not trimmed beyond that.
	Held func() journal.Position
}

// SetHooks changes the hooks.
func (c *Catalog) SetHooks(set func(*Hooks)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	set(&c.hooks)
}

type change struct {
	apply  func(*Tx) error
	result chan error
}

// Open opens the catalog at path, and brings it up to date with j. Without a journal it is
// one machine's history, which several processes may share, and whose last changes a
// power cut may undo.
func Open(ctx context.Context, path string, j Journal) (*Catalog, error) {
	c := &Catalog{path: path, journal: j, readers: make(chan *conn, readers), wake: make(chan struct{}, 1), done: make(chan struct{})}
	err := c.open(ctx, path)
	go c.run(context.WithoutCancel(ctx))
	if err == nil {
		err = c.upgrade()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the catalog: %w", err), c.Close())
	}
	return c, nil
}

func (c *Catalog) open(ctx context.Context, path string) (err error) {
	if c.journal == nil {
		return c.openHistory(path)
	}
	if c.writer, err = openJournaled(path); err != nil {
		return err
	}
	tx := &Tx{conn: c.writer}
	if c.synced = tx.position(); tx.err != nil {
		return tx.outcome(nil)
	}
	if c.Epoch, err = c.journal.Resume(ctx, c.synced, c.writer.replay); err != nil {
		return err
	}
	return c.openReaders(readers)
}

func (c *Catalog) openHistory(path string) (err error) {
	if c.writer, err = openConn(path); err != nil {
		return err
	}
	// A command that lasts milliseconds should not end with a checkpoint and its syncs.
	_, err = c.writer.db.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
	return cmp.Or(err, c.writer.db.Exec("PRAGMA wal_autocheckpoint = 250"), c.openReaders(1))
}

func (c *Catalog) openReaders(count int) error {
	for range count {
		reader, err := openConn(c.path)
		if err != nil {
			return errors.Join(err, reader.close())
		}
		c.opened++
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
	for ; c.opened > 0; c.opened-- {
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
		err := reader.view(look)
		if errors.Is(err, ErrDamaged) {
			c.Queue(func(*Tx) error { return err }) // which stops the catalog
		}
		return err
	}
}

// Update makes a change durably, or not at all if apply fails.
func (c *Catalog) Update(apply func(*Tx) error) error { return <-c.Queue(apply) }

// Confirm succeeds only if no other manager had begun to lead when it was called.
func (c *Catalog) Confirm() <-chan error {
	return c.Queue(func(tx *Tx) error { tx.confirms = true; return nil })
}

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
		batch, hooks := c.queue, c.hooks
		c.queue, c.stopped = nil, c.stopped || c.err != nil
		stopped = c.stopped
		c.mu.Unlock()

		results, closes := make([]error, len(batch)), false
		if c.err == nil && len(batch) > 0 {
			// After a failure the log may be ahead of the catalog. Only opening both again can tell.
			closes, c.err = c.commit(ctx, batch, results, hooks)
		}
		for i, change := range batch {
			if c.err != nil {
				results[i] = fmt.Errorf("%w: %w", ErrClosed, c.err)
			}
			change.result <- results[i]
		}
		if c.err == nil && closes {
			c.err = ErrRegrouped
		}
		if c.err != nil {
			c.signal()
		}
	}
}

func (c *Catalog) commit(ctx context.Context, batch []change, results []error, hooks Hooks) (closes bool, _ error) {
	all := &Tx{conn: c.writer}
	all.run("BEGIN IMMEDIATE")
	for i, change := range batch {
		all.run("SAVEPOINT change")
		tx := &Tx{conn: c.writer, err: all.err}
		switch results[i] = tx.outcome(change.apply(tx)); {
		case results[i] == nil:
			all.logged, all.confirms, closes = append(all.logged, tx.logged...), all.confirms || tx.confirms, closes || tx.closes
		case errors.Is(results[i], ErrDamaged) || errors.Is(results[i], ErrUnwritable) || c.writer.db.GetAutocommit(): // SQLite has given up the transaction
			return false, results[i]
		default:
			all.run("ROLLBACK TO change")
		}
		all.run("RELEASE change")
	}
	switch {
	case len(all.logged) == 0 && !all.confirms || all.err != nil:
		all.run("ROLLBACK")
	case c.journal == nil:
		all.run("COMMIT")
	default:
		return closes, c.log(ctx, all, hooks)
	}
	return false, all.outcome(nil)
}

// log commits a transaction once the journal has it.
func (c *Catalog) log(ctx context.Context, tx *Tx, hooks Hooks) error {
	entry := encodeEntry(tx.logged)
	position, err := c.journal.Append(ctx, entry)
	if err != nil {
		return err
	}
	if hooks.Logged != nil && len(tx.logged) > 0 {
		hooks.Logged(position, entry)
	}
	tx.commitAt(position)
	if c.untrimmed += len(entry) + entryOverhead; c.untrimmed < trimBytes || tx.err != nil {
		return tx.outcome(nil)
	}
	if tx.sync(); tx.err != nil {
		return tx.outcome(nil)
	}
	needed := position
	if hooks.Held != nil {
		// The last stretch stays, so that a follower that is a little behind needs no snapshot.
		needed = min(c.synced, hooks.Held())
	}
	c.untrimmed, c.synced = 0, position
	return c.journal.Trim(ctx, needed)
}
