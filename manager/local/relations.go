package local

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/motley/motley/manager/catalog"
)

// relationBytes is how much the relations of runs that have ended may take.
const relationBytes = 20 << 30

// relationsDir holds a folder of parts for each job. Its time is that of their last use.
func (h *History) relationsDir() string { return filepath.Join(h.dir, "relations") }

// HoldRelations keeps every relation from being deleted until release is called, which
// then deletes old ones if no other command holds them.
func (h *History) HoldRelations() (release func(), _ error) {
	lock := flock.New(h.relationsDir() + ".lock")
	if err := cmp.Or(os.MkdirAll(h.relationsDir(), 0o700), lock.RLock()); err != nil {
		return nil, err
	}
	return func() {
		_ = lock.Unlock()                     // it ends with the process at the latest
		_, _ = h.TrimRelations(relationBytes) // else a later run does
	}, nil
}

// TrimRelations deletes those that have expired, and the least lately used ones beyond a size.
func (h *History) TrimRelations(keepBytes int64) (freedBytes int64, err error) {
	lock := flock.New(h.relationsDir() + ".lock")
	if locked, err := lock.TryLock(); !locked {
		return 0, cmp.Or(err, errors.New("a workflow is running on this machine, and may need them"))
	}
	defer lock.Close()
	folders := infos(h.relationsDir())
	slices.SortFunc(folders, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, folder := range folders {
		path, size := filepath.Join(h.relationsDir(), folder.Name()), int64(0)
		for _, file := range infos(path) {
			size += file.Size()
		}
		if keepBytes -= max(size, 1); keepBytes < 0 || time.Since(folder.ModTime()) > catalog.RelationTime {
			freedBytes, err = freedBytes+size, errors.Join(err, os.RemoveAll(path))
		}
	}
	return freedBytes, err
}

// infos lists what it can of a folder.
func infos(dir string) (all []os.FileInfo) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			all = append(all, info)
		}
	}
	return all
}
