package input

import (
	"cmp"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/motley/motley/internal/digest"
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
	return Opened(file, p.File), nil
}

// Opened returns the Handle of a file on this machine that is open already.
func Opened(file *os.File, planned File) Handle { return localFile{file, planned} }

type localFile struct {
	*os.File
	planned File
}

func (f localFile) Close() error {
	defer f.File.Close()
	var now unix.Stat_t
	err := unix.Fstat(int(f.Fd()), &now)
	if was := f.planned; err == nil && (now.Size != was.Size || now.Mtim.Nano() != was.ModTime || was.Changed != 0 && now.Ctim.Nano() != was.Changed) {
		return errChanged
	}
	return err
}

// Identify sets the Digest of a file that is on this machine, or in S3.
func (f *File) Identify() error {
	if f.ETag != "" {
		f.Digest = "etag:" + f.ETag
		return nil
	}
	var now unix.Stat_t
	if err := unix.Stat(f.Path, &now); err != nil {
		return inputError(f.Name, err)
	}
	f.Changed = now.Ctim.Nano()
	var sum digest.Hash
	err := CopyLocal(&sum, *f)
	f.Digest = sum.Digest()
	return err
}

// CopyLocal writes a file on this machine to w, and fails if it has changed.
func CopyLocal(w io.Writer, f File) error {
	file, err := os.Open(f.Path)
	if err == nil {
		_, err = io.CopyN(w, file, f.Size)
		err = cmp.Or(localFile{file, f}.Close(), err)
	}
	if err != nil {
		return inputError(f.Name, err)
	}
	return nil
}
