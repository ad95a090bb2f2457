package catalog

import (
	"errors"
	"path/filepath"
	"testing"
)

func TestASnapshotLargerThanTheCacheIsSound(t *testing.T) {
	path, first, second := filepath.Join(t.TempDir(), "db"), filepath.Join(t.TempDir(), "db"), filepath.Join(t.TempDir(), "db")
	r := must(OpenReplica(path))
	defer r.Close()
	// Pages that are still in the WAL have no checksums yet.
	err := r.conn.db.Exec("PRAGMA wal_autocheckpoint = 0; CREATE TABLE ballast AS SELECT randomblob(8000000)")
	if err := errors.Join(err, Snapshot(path, first), Snapshot(first, second)); err != nil {
		t.Error(err)
	}
}
