package catalog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/motley/motley/internal/durable"
	"github.com/motley/motley/manager/journal"
)

// A Replica is a catalog's file while its manager does not lead, and only applies
// the entries of others. It is not safe for concurrent use.
type Replica struct{ conn *conn }

// OpenReplica opens the file at path, or creates it.
func OpenReplica(path string) (*Replica, error) {
	c, err := openJournaled(path)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), c.close())
	}
	return &Replica{c}, nil
}

func openJournaled(path string) (*conn, error) {
	c, err := openConn(path)
	if err != nil {
		return c, err
	}
	tx := &Tx{conn: c}
	if err := checkVersion(tx); err != nil {
		return c, err
	}
	if tx.err == nil {
		tx.err = c.db.EnableChecksums("main")
	}
	tx.run("CREATE TABLE IF NOT EXISTS applied (position INTEGER NOT NULL) STRICT")
	tx.run("INSERT INTO applied SELECT 0 WHERE NOT EXISTS (SELECT 1 FROM applied)")
	return c, tx.outcome(nil)
}

// Close closes the file, which is then whole without any other.
func (r *Replica) Close() error { return r.conn.close() }

// Standing returns how far r has come.
func (r *Replica) Standing() (s Standing, err error) {
	err = r.conn.view(func(tx *Tx) error { s = tx.Standing(); return nil })
	return s, err
}

// StandingOf returns how far the catalog at path has come.
func StandingOf(path string) (Standing, error) {
	r, err := OpenReplica(path)
	if err != nil {
		return Standing{}, err
	}
	s, err := r.Standing()
	return s, errors.Join(err, r.Close())
}

// Apply applies an entry of the journal, whole or not at all.
func (r *Replica) Apply(position journal.Position, entry []byte) error {
	return r.conn.replay(position, entry)
}

// Sync makes what has been applied durable.
func (r *Replica) Sync() error {
	tx := &Tx{conn: r.conn}
	tx.sync()
	return tx.outcome(nil)
}

// BeginEra readies a restored catalog for a lone manager.
func (r *Replica) BeginEra(now time.Time) error {
	tx := &Tx{conn: r.conn}
	tx.run("BEGIN IMMEDIATE")
	if err := migrate(tx); err != nil {
		return err
	}
	tx.beginEra(now)
	tx.run("COMMIT")
	return tx.outcome(nil)
}

// Snapshot copies the catalog at path, as it stands at one moment, to a file that it
// replaces. It reads every page, and so finds any damage. The catalog may be in use.
func Snapshot(path, to string) (err error) {
	if _, err := os.Stat(path); err != nil {
		return err
	}
	source, err := openConn(path)
	defer func() { err = errors.Join(err, source.close()) }()
	if err != nil {
		return err
	}
	if err := Remove(to); err != nil {
		return err
	}
	// A file gets checksums only once its first page asks for them, and a backup writes that page last.
	empty, err := openJournaled(to)
	if err := errors.Join(err, empty.close()); err != nil {
		return err
	}
	return classify(source.db.Backup("main", uri(to)+"&_pragma=synchronous(off)&_pragma=journal_mode(off)"))
}

// Remove removes a catalog that is not open, if it exists.
func Remove(path string) error {
	return errors.Join(os.RemoveAll(path+"-wal"), os.RemoveAll(path+"-shm"), os.RemoveAll(path+"-journal"), os.RemoveAll(path))
}

// Install puts a closed catalog in the place of another.
func Install(from, path string) error {
	if err := errors.Join(durable.Sync(from), os.RemoveAll(path+"-wal"), os.RemoveAll(path+"-shm")); err != nil {
		return err
	}
	if err := os.Rename(from, path); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(path))
}
