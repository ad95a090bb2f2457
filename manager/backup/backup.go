package backup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v3/disk"

	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/manager/catalog"
)

const (
	frameBytes = 1 << 20

	// spareBytes is what a snapshot must leave free, so that the log can go on.
	spareBytes = 32 << 20
)

// A Source is a catalog to back up.
type Source struct {
	Key        auth.Key
	Path       string
	ScratchDir string // which needs room for the catalog
}

// Write writes a backup of the catalog as it is now.
func (s Source) Write(w io.Writer) error {
	_, _, err := s.begin(w)
	return err
}

// CheckRoom says whether there is room to make a backup, or to unpack one.
func (s Source) CheckRoom() error {
	info, err := os.Stat(s.Path)
	if err != nil {
		return err
	}
	usage, err := disk.Usage(s.ScratchDir)
	if needed := uint64(2*info.Size() + spareBytes); err == nil && usage.Free < needed {
		err = fmt.Errorf("the manager's disk has %s free, and a snapshot needs %s", humanize.IBytes(usage.Free), humanize.IBytes(needed))
	}
	return err
}

// begin writes a snapshot, and returns a writer for the entries after it.
func (s Source) begin(w io.Writer) (_ *writer, stamp Stamp, err error) {
	if err := s.CheckRoom(); err != nil {
		return nil, stamp, err
	}
	path := filepath.Join(s.ScratchDir, rand.Text())
	defer func() { err = errors.Join(err, catalog.Remove(path)) }()
	stamp.Time = time.Now()
	if err := catalog.Snapshot(s.Path, path); err != nil {
		return nil, stamp, err
	}
	standing, err := catalog.StandingOf(path)
	if err != nil {
		return nil, stamp, err
	}
	stamp.Era, stamp.Position = standing.Era, standing.Position
	snapshot, err := os.Open(path)
	if err != nil {
		return nil, stamp, err
	}
	defer snapshot.Close()
	out, err := newWriter(w, s.Key)
	for pages := make([]byte, frameBytes); err == nil; {
		var n int
		if n, err = snapshot.Read(pages); errors.Is(err, io.EOF) {
			return out, stamp, out.write(frame{Stamp: &stamp})
		} else if err == nil {
			err = out.write(frame{Pages: pages[:n]})
		}
	}
	return nil, stamp, err
}

// Unpacked tells what a backup held.
type Unpacked struct {
	Stamp
	Torn error // why it held no more, if that was not its end
}

// Unpack makes a catalog at path from a backup. Entries are applied whole, up to the
// first that is not; a snapshot that is not whole is an error.
func Unpack(r io.Reader, key auth.Key, path string) (u Unpacked, err error) {
	in, err := newReader(r, key)
	if err != nil {
		return u, err
	}
	if u.Stamp, err = unpackSnapshot(in, path); err != nil {
		return u, err
	}
	replica, err := catalog.OpenReplica(path)
	if err != nil {
		return u, err
	}
	defer func() { err = errors.Join(err, replica.Close()) }()
	for {
		f, err := in.read()
		switch {
		case errors.Is(err, io.EOF):
			return u, nil
		case errors.Is(err, errBroken):
			return Unpacked{u.Stamp, err}, nil
		case err == nil:
			u.Stamp, err = *f.Stamp, replica.Apply(f.Stamp.Position, f.Entry)
		}
		if err != nil {
			return u, err
		}
	}
}

func unpackSnapshot(in *reader, path string) (Stamp, error) {
	if err := catalog.Remove(path); err != nil {
		return Stamp{}, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return Stamp{}, err
	}
	defer file.Close()
	for {
		f, err := in.read()
		switch {
		case errors.Is(err, io.EOF):
			return Stamp{}, errBroken
		case err != nil:
			return Stamp{}, err
		case f.Stamp != nil:
			return *f.Stamp, file.Close()
		}
		if _, err := file.Write(f.Pages); err != nil {
			return Stamp{}, err
		}
	}
}
