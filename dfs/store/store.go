// Package store keeps a node's pieces on its disks.
//
// A write returns once the piece is synced, and a read checks every byte. The
// store deletes only what it is told to, even a piece that it knows is damaged.
package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/motley/motley/internal/durable"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
)

// The errors of a store, besides ErrDamaged.
var (
	ErrMissing = errors.New("the piece is missing")
	ErrFull    = errors.New("no room is left for pieces")
)

// A Config says where a store keeps its pieces, and how many.
type Config struct {
	Node      peer.ID
	Disks     []string
	StatePath string // of the file that remembers them

	LimitBytes   int64 // on all disks together
	ReserveBytes int64 // to leave free on each; by default 5% of it, up to 10 GiB
}

// A Store is safe for concurrent use.
type Store struct {
	config Config
	files  durable.FS
	disks  []*disk

	mu      sync.Mutex
	damaged map[layout.PieceID]bool
	changed map[string]bool // shards that may not be as the manager thinks
}

// Open opens a store. It refuses a disk that is not there.
func Open(config Config) (*Store, error) { return openOn(durable.OS, config) }

func openOn(files durable.FS, config Config) (*Store, error) {
	s := &Store{config: config, files: files, damaged: map[layout.PieceID]bool{}, changed: map[string]bool{}}
	known, err := durable.Load[map[string]string](config.StatePath)
	if err != nil {
		return nil, err
	}
	ids := map[string]string{}
	for _, dir := range config.Disks {
		d, err := openDisk(files, dir, config.Node, known[dir])
		if err == nil && slices.Contains(slices.Collect(maps.Values(ids)), d.id) {
			err = errors.New("given twice")
		}
		if err == nil {
			d.used, err = d.prepare(files)
		}
		if err != nil {
			return nil, fmt.Errorf("disk %s: %w", dir, err)
		}
		s.disks, ids[dir] = append(s.disks, d), d.id
	}
	for dir, id := range known {
		if left := (&disk{dir: dir, id: id}); !slices.Contains(slices.Collect(maps.Values(ids)), id) && left.check() == nil && left.holdsPieces() {
			return nil, fmt.Errorf("%s still holds pieces; keep it with --disk, or delete its %s file to give it up", dir, markName)
		}
	}
	if maps.Equal(ids, known) {
		// A node whose disk is full must still start. The last start may have died before this sync.
		return s, files.Sync(filepath.Dir(config.StatePath))
	}
	return s, durable.SaveOn(files, config.StatePath, ids)
}

func (s *Store) healthy() []*disk {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.disks), func(d *disk) bool { return d.problem != nil })
}

// Write stores a new piece, and returns the CRC-32C of its block.
func (s *Store) Write(id layout.PieceID, block io.Reader, size int64) (checksum uint32, err error) {
	if !id.Valid() || size < 1 || size > layout.MaxBlockSize {
		return 0, errors.New("not a valid piece")
	}
	space := size + trailerSize(size)
	d, err := s.reserve(space)
	if err != nil {
		return 0, err
	}
	var kept int64
	defer func() { s.release(d, space, kept) }()

	// What a crash cuts short was never acknowledged, and goes when its intent ends.
	path := d.path(id)
	f, err := s.files.Create(path)
	if err != nil {
		return 0, err
	}
	if checksum, err = writePiece(f, id, block, size); err == nil {
		err = f.Sync()
	}
	if err = cmp.Or(err, f.Close()); err == nil {
		err = s.files.Sync(filepath.Dir(path))
	}
	if kept = space; err != nil {
		kept = s.discard(path)
	}
	return checksum, err
}

// discard removes a piece that failed. It returns the size of what it could not, which
// goes as after a crash.
func (s *Store) discard(path string) (left int64) {
	info, err := os.Stat(path)
	if s.files.Remove(path) != nil && err == nil {
		return info.Size()
	}
	return 0
}

// reserve takes space on the disk that has the most.
func (s *Store) reserve(space int64) (best *disk, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var used, most int64
	for _, d := range s.disks {
		if d.problem != nil {
			continue
		}
		if free := d.free(s.config.ReserveBytes); free >= max(space, most) {
			best, most = d, free
		}
		used += d.used
	}
	if best == nil || space > s.config.LimitBytes-used {
		return nil, ErrFull
	}
	best.used, best.writing = best.used+space, best.writing+space
	return best, nil
}

func (s *Store) release(d *disk, space, kept int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d.used, d.writing = d.used-space+kept, d.writing-space
}

// Read returns a range of a piece's block.
func (s *Store) Read(id layout.PieceID, offset, size int64) (io.ReadCloser, error) {
	r, err := s.open(id)
	if err != nil {
		return nil, err
	}
	if offset < 0 || size < 0 || size > r.size-offset {
		return nil, errors.Join(fmt.Errorf("the piece has only %d bytes", r.size), r.Close())
	}
	r.at, r.end = offset, offset+size
	return r, nil
}

func (s *Store) open(id layout.PieceID) (*pieceReader, error) {
	if !id.Valid() {
		return nil, ErrMissing
	}
	for _, d := range s.healthy() {
		f, err := os.Open(d.path(id))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			if errors.Is(err, unix.EIO) || errors.Is(err, fs.ErrPermission) {
				s.suspect(id, true)
			}
			return nil, err
		}
		r := &pieceReader{file: f, onDamage: func() { s.suspect(id, true) }}
		if err := r.readTrailer(id); err != nil {
			return nil, errors.Join(err, r.Close())
		}
		r.end = r.size
		return r, nil
	}
	s.suspect(id, false)
	return nil, ErrMissing
}

func (s *Store) suspect(id layout.PieceID, damaged bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed[id.Intent().Shard()] = true; damaged {
		s.damaged[id] = true
	}
}

// Delete deletes a piece, if it is there.
func (s *Store) Delete(id layout.PieceID) error {
	if !id.Valid() {
		return nil
	}
	for _, d := range s.healthy() {
		info, err := os.Stat(d.path(id))
		if err == nil {
			err = s.files.Remove(d.path(id))
		}
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		s.mu.Lock()
		d.used -= info.Size()
		delete(s.damaged, id)
		s.mu.Unlock()
	}
	return nil
}

// List returns the pieces of a shard in order, and those of them that are known
// to be damaged. It leaves out a disk that has failed.
func (s *Store) List(shard string) (pieces, damaged []layout.PieceID) {
	for _, d := range s.healthy() {
		// Pieces that cannot be listed count as missing, and are repaired.
		entries, _ := d.list(shard)
		for _, entry := range entries {
			pieces = append(pieces, layout.PieceID(entry.Name()))
		}
	}
	slices.Sort(pieces)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range pieces {
		if s.damaged[id] {
			damaged = append(damaged, id)
		}
	}
	return pieces, damaged
}
