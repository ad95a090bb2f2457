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

// An Opener gives access to input files.
type Opener func(File) (Handle, error)

var errChanged = errors.New("the file changed while the job was running")

// OpenLocal is the Opener for files on this machine.
func OpenLocal(f File) (Handle, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, err
	}
	return localFile{file, f}, nil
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
