package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/motley/motley/internal/durable"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
)

// markName is the file by which a node knows its disk from the empty folder that
// a missing mount leaves.
const markName = "motley-disk"

type mark struct {
	Node peer.ID `json:"node"`
	Disk string  `json:"disk"`
}

type disk struct {
	dir string
	id  string

	// These are guarded by the store's mutex.
	used    int64 // by pieces, and by those being written
	writing int64
	problem error
}

// openDisk opens dir, which had the ID known when it was last used.
func openDisk(files durable.FS, dir string, node peer.ID, known string) (*disk, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("%w; is it mounted?", errors.Unwrap(err))
	}
	m, err := durable.Load[mark](filepath.Join(dir, markName))
	switch {
	case err != nil:
		return nil, err
	case m.Disk != known && known != "":
		return nil, errors.New("not the disk that was here before; mount that one, or give it up by naming only the others")
	case m.Disk == "":
		m = mark{node, rand.Text()}
		err = durable.SaveOn(files, filepath.Join(dir, markName), m)
	case m.Node != node:
		return nil, errors.New("holds the pieces of another node; empty it if that node is gone for good")
	}
	return &disk{dir: dir, id: m.Disk}, err
}

func (d *disk) shardDir(shard string) string { return filepath.Join(d.dir, "pieces", shard) }

func (d *disk) path(id layout.PieceID) string {
	return filepath.Join(d.shardDir(id.Intent().Shard()), string(id))
}

// prepare makes every shard's folder, so that a write need sync only its own.
// It returns the size of the pieces in them.
func (d *disk) prepare(files durable.FS) (used int64, err error) {
	for _, shard := range layout.Shards() {
		if err := files.MkdirAll(d.shardDir(shard)); err != nil {
			return 0, err
		}
		entries, err := d.list(shard)
		if err != nil {
			return 0, err
		}
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				used += info.Size()
			}
		}
	}
	return used, errors.Join(files.Sync(d.shardDir("")), files.Sync(d.dir))
}

func (d *disk) list(shard string) (pieces []fs.DirEntry, err error) {
	entries, err := os.ReadDir(d.shardDir(shard))
	for _, entry := range entries {
		if id := layout.PieceID(entry.Name()); id.Valid() && id.Intent().Shard() == shard {
			pieces = append(pieces, entry)
		}
	}
	return pieces, err
}

func (d *disk) holdsPieces() bool {
	return slices.ContainsFunc(layout.Shards(), func(shard string) bool {
		pieces, _ := d.list(shard) // those that cannot be listed are lost already
		return len(pieces) > 0
	})
}

// check returns why the disk cannot be used. A full one can still be read.
func (d *disk) check() error {
	m, err := durable.Load[mark](filepath.Join(d.dir, markName))
	if err == nil && m.Disk != d.id {
		return errors.New("its " + markName + " file has gone; is it still mounted?")
	}
	if err == nil {
		err = unix.Access(d.shardDir(""), unix.W_OK)
	}
	return err
}

// free returns the space that is left above the reserve.
func (d *disk) free(reserve int64) int64 {
	var stat unix.Statfs_t
	if unix.Statfs(d.dir, &stat) != nil {
		return 0
	}
	blockSize := int64(stat.Bsize) //nolint:unconvert // its type depends on the system
	if reserve == 0 {
		reserve = min(int64(stat.Blocks)*blockSize/20, 10<<30)
	}
	return max(int64(stat.Bavail)*blockSize-reserve-d.writing, 0)
}
