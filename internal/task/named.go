package task

import (
	"bufio"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/tuple"
)

const (
	// NamedMount is the folder in which a guest finds the files that its tuples name.
	NamedMount = "/in"

	// MadePrefix starts the name of each file that a guest has made.
	MadePrefix = "_files/"

	// MaxMade is how many files a task may make.
	MaxMade = 1000
)

// A Made is a file that a guest has made, and that the task's tuples name.
type Made struct {
	Number int // as given to Host.KeepFile
	input.File
}

// namedFiles are those that a task's tuples may name. A guest sees the nth as n/NAME.
type namedFiles struct {
	host   Host
	pieces []input.Piece // those that the task was given, then those that it has made
	given  int
	places map[string]int
	err    error // the first from reading any
}

func (a *attempt) files() *namedFiles {
	if a.named == nil {
		in, _ := a.Input(plan.Named)
		a.named = &namedFiles{host: a.host, given: len(in.Split), places: map[string]int{}}
		for _, p := range in.Split {
			a.named.add(p)
		}
	}
	return a.named
}

func (n *namedFiles) add(p input.Piece) {
	n.places[p.Name], n.pieces = len(n.pieces), append(n.pieces, p)
}

func (n *namedFiles) path(place int) string {
	return fmt.Sprintf("%d/%s", place, path.Base(n.pieces[place].Name))
}

// appendPath appends the field by which a guest can open a file.
func (n *namedFiles) appendPath(dst, field []byte) []byte {
	place, known := n.places[string(tuple.Unescape(field))]
	if !known { // as a missing value is not
		return dst
	}
	return tuple.AppendEscaped(dst, []byte(NamedMount+"/"+n.path(place)))
}

func (n *namedFiles) find(name string) (input.Piece, bool) {
	number, _, _ := strings.Cut(name, "/")
	place, err := strconv.Atoi(number)
	if err != nil || place < 0 || place >= len(n.pieces) || n.path(place) != name {
		return input.Piece{}, false
	}
	return n.pieces[place], true
}

// adopt returns the name of the file at a guest's path, which it keeps if it is a new one.
func (n *namedFiles) adopt(tmp fs.FS, guestPath string) (string, error) {
	guestPath = path.Clean("/" + guestPath)
	if p, given := n.find(strings.TrimPrefix(guestPath, NamedMount+"/")); given {
		return p.Name, nil
	}
	name, inTmp := strings.CutPrefix(guestPath, "/tmp/")
	info, err := fs.Stat(tmp, name)
	switch {
	case !inTmp || err != nil || !info.Mode().IsRegular() || !utf8.ValidString(name):
		return "", errors.New("that is neither a file that it was given, nor one that it has written in /tmp")
	case len(n.pieces)-n.given == MaxMade:
		return "", fmt.Errorf("an activation may make at most %d files; give it fewer tuples", MaxMade)
	}
	src, err := tmp.Open(name)
	if err != nil {
		return "", err
	}
	defer src.Close()
	kept, err := n.host.KeepFile(len(n.pieces)-n.given, src)
	if err != nil {
		return "", err
	}
	// Named by its contents, it is the same in every attempt, and unlike any other task's.
	kept.Name = MadePrefix + kept.Digest[:16] + "/" + path.Base(name)
	n.add(kept.Whole())
	return kept.Name, nil
}

// made returns a file by its name, if the task has made it.
func (n *namedFiles) made(name string) (Made, bool) {
	place, known := n.places[name]
	if !known || place < n.given {
		return Made{}, false
	}
	return Made{place - n.given, n.pieces[place].File}, true
}

// Open makes n an [fs.FS].
func (n *namedFiles) Open(name string) (fs.File, error) {
	p, found := n.find(name)
	if !found {
		return embed.FS{}.Open(name) // which has the root, and nothing else
	}
	handle, err := n.host.OpenFile(p)
	if n.note(p, err); err != nil {
		return nil, err
	}
	f := &namedFile{files: n, piece: p, handle: handle}
	f.stored = io.NewSectionReader(f, 0, p.Size)
	f.Reader = bufio.NewReaderSize(f.stored, int(min(p.Size, 256<<10)))
	return f, nil
}

func (n *namedFiles) note(p input.Piece, err error) {
	if err != nil && !errors.Is(err, io.EOF) {
		n.err = cmp.Or(n.err, fmt.Errorf("file %s: %w", p.Name, err))
	}
}

// A namedFile is an open file, and its own [fs.FileInfo].
type namedFile struct {
	*bufio.Reader // since each read of a stored file is a call to the agent

	files  *namedFiles
	piece  input.Piece
	handle input.Handle
	stored *io.SectionReader
}

func (f *namedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.handle.ReadAt(p, offset)
	f.files.note(f.piece, err)
	f.files.host.Report("")
	return n, err
}

func (f *namedFile) Seek(offset int64, whence int) (int64, error) {
	if whence == io.SeekCurrent {
		offset -= int64(f.Buffered())
	}
	at, err := f.stored.Seek(offset, whence)
	if err == nil {
		f.Reset(f.stored)
	}
	return at, err
}

func (f *namedFile) Close() error {
	f.files.note(f.piece, f.handle.Close())
	return nil
}

func (f *namedFile) Stat() (fs.FileInfo, error) { return f, nil }
func (f *namedFile) Name() string               { return path.Base(f.piece.Name) }
func (f *namedFile) Size() int64                { return f.piece.Size }
func (*namedFile) Mode() fs.FileMode            { return 0o444 }
func (*namedFile) ModTime() time.Time           { return time.Unix(0, 0) }
func (*namedFile) IsDir() bool                  { return false }
func (*namedFile) Sys() any                     { return nil }
