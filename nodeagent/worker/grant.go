package worker

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"syscall"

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

// A slip tells a worker that a file is in its hatch, or else why not.
type slip struct {
	_     struct{} `cbor:",toarray"`
	ID    fileID
	Path  string // for messages
	Errno int
}

// A grant is the files that one request entitles a worker to.
type grant struct {
	*Request
	pieces input.Split
}

// hand sends some files through h.
func (g grant) hand(h hatch, ids []fileID) ([]slip, error) {
	var slips []slip
	var files []*os.File
	for _, id := range ids[:min(len(ids), mostAtOnce)] {
		s := slip{ID: id}
		if f, err := g.open(id); err == nil {
			s.Path, files = f.Name(), append(files, f)
		} else {
			errno, _ := errors.AsType[syscall.Errno](err)
			s.Errno = int(cmp.Or(errno, syscall.EACCES))
			if failure, ok := errors.AsType[*fs.PathError](err); ok {
				s.Path = failure.Path
			}
		}
		slips = append(slips, s)
	}
	return slips, h.send(files)
}

func (g grant) open(id fileID) (*os.File, error) {
	t, source := &g.Task, g.Sources[id.Stage]
	among := func(count int) bool { return 0 <= id.Index && id.Index < count }
	mayMake := g.Compile == nil && t.Work.MakesPart() && among(task.MaxMade)
	switch {
	case id.Kind == moduleFile && g.Compile != nil:
		return os.Open(g.Compile.Path)
	case id.Kind == pieceFile && among(len(g.pieces)) && !g.pieces[id.Index].Remote():
		return os.Open(g.pieces[id.Index].Path)
	case id.Kind == shuffleFile && among(len(source.Attempts)):
		return os.Open(OutputPath(g.ScratchDir, g.attemptOf(id.Stage, id.Index)))
	case id.Kind == sideFile && t.Settings.FilesDir != "":
		return os.OpenInRoot(t.Settings.FilesDir, id.Name)
	case id.Kind == madeFile && mayMake:
		return os.Open(output.MadePath(t.Work.OutputDir, t.Attempt, id.Index))
	case id.Kind == newMadeFile && mayMake:
		return os.Create(output.MadePath(t.Work.OutputDir, t.Attempt, id.Index))
	case id.Kind == newOutputFile && g.outputPath() != "":
		return os.Create(g.outputPath())
	}
	return nil, fs.ErrPermission
}
