package worker

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/output"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/task"
)

// A fileID names a file by its place in a request. A worker cannot open these files, and
// its agent takes no path from it.
type fileID struct {
	_     struct{} `cbor:",toarray"`
	Kind  fileKind
	Stage plan.StageID
	Index int
	Name  string
}

type fileKind uint8

const (
	moduleFile  fileKind = iota // that is to be compiled
	pieceFile                   // of the task's input, by Index
	shuffleFile                 // of the task Index of Stage
	sideFile                    // or folder, by Name
	madeFile                    // by Index

	// These are created, or emptied.
	newOutputFile
	newMadeFile
)

// A grant is the files that one request entitles a worker to.
type grant struct {
	*Request
	pieces input.Split
}

func (r *Request) grant() grant { return grant{r, r.Task.Pieces()} }

// unasked returns the files that come with the request, which saves a call.
func (g grant) unasked() []fileID {
	if g.outputPath() == "" {
		return nil
	}
	return []fileID{{Kind: newOutputFile}}
}

// path returns where a file is, or "" if it is not granted.
func (g grant) path(id fileID) string {
	t := &g.Task
	among := func(count int) bool { return 0 <= id.Index && id.Index < count }
	switch kind := id.Kind; {
	case kind == moduleFile && g.Compile != nil:
		return g.Compile.Path
	case kind == pieceFile && among(len(g.pieces)) && !g.pieces[id.Index].Remote():
		return g.pieces[id.Index].Path
	case kind == shuffleFile && among(len(g.Sources[id.Stage].Attempts)):
		return OutputPath(g.ScratchDir, g.attemptOf(id.Stage, id.Index))
	case kind == sideFile && t.Settings.FilesDir != "" && fs.ValidPath(id.Name):
		return filepath.Join(t.Settings.FilesDir, id.Name)
	case (kind == madeFile || kind == newMadeFile) && g.makesPart() && among(task.MaxMade):
		return output.MadePath(t.Work.OutputDir, t.Attempt, id.Index)
	case kind == newOutputFile:
		return g.outputPath()
	}
	return ""
}

// hand sends some files through h. It returns an errno for each, which is 0 if it was sent.
func (g grant) hand(h hatch, ids []fileID) (errnos []int, _ error) {
	var fds []int
	for _, id := range ids[:min(len(ids), mostAtOnce)] {
		fd, err := g.open(id)
		errno, _ := errors.AsType[syscall.Errno](err)
		if err == nil {
			fds = append(fds, fd)
		} else if errno == 0 {
			errno = syscall.EACCES
		}
		errnos = append(errnos, int(errno))
	}
	return errnos, h.send(fds)
}

// open returns a bare descriptor, since an [os.File] would take five more system calls.
func (g grant) open(id fileID) (fd int, err error) {
	path, flags := g.path(id), unix.O_RDONLY
	switch {
	case path == "":
		return 0, fs.ErrPermission
	case id.Kind == sideFile: // which may be a link that leads out
		f, err := os.OpenInRoot(g.Task.Settings.FilesDir, id.Name)
		if err != nil {
			return 0, err
		}
		defer f.Close()
		return unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	case id.Kind >= newOutputFile:
		flags = unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		fd, err = unix.Open(path, flags|unix.O_CLOEXEC, 0o666)
	}
	return fd, err
}
