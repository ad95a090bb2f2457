package input

import (
	"errors"
	"io"
	"os"
)

// A Handle reads one input file.
type Handle interface {
	io.ReaderAt

	// Close fails if what was read may not be what the job was planned on.
	Close() error
}

// An Opener gives access to the file of a piece.
type Opener func(Piece) (Handle, error)

// A Shelf tells what planning needs to know of files.
type Shelf interface {
	// Head returns the bytes where a byte-order mark would be.
	Head(File) ([]byte, error)

	// BlockEnds returns where each run of the file that lies together ends.
	BlockEnds(File) []int64
}

// Local is the Shelf of a run on one machine.
type Local struct{ OpenRemote func(Piece) Handle }

// Head reads the start of f.
func (l Local) Head(f File) (_ []byte, err error) {
	var h Handle
	if f.Remote() {
		h = l.OpenRemote(Piece{File: f})
	} else if h, err = OpenLocal(Piece{File: f}); err != nil {
		return nil, err
	}
	head, err := io.ReadAll(io.NewSectionReader(h, 0, maxMarkSize))
	return head, errors.Join(err, h.Close())
}

// BlockEnds takes a file for one block.
func (Local) BlockEnds(f File) []int64 { return []int64{f.Size} }

var errChanged = errors.New("the file changed while the job was running")

// OpenLocal is the Opener for files on this machine.
func OpenLocal(p Piece) (Handle, error) {
	file, err := os.Open(p.Path)
	if err != nil {
		return nil, err
	}
	return localFile{file, p.File}, nil
}

type localFile struct {
	*os.File
	planned File
}

func (f localFile) Close() error {
	defer f.File.Close()
	info, err := f.Stat()
	if err == nil && (info.Size() != f.planned.Size || info.ModTime().UnixNano() != f.planned.ModTime) {
		return errChanged
	}
	return err
}
