package worker

import (
	"cmp"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// A tray holds the files that the agent has handed over, until they are needed. Asking for
// many at once spares a task of small files a call for each.
type tray struct {
	server *server
	grant
	files map[fileID]handed
}

type handed struct {
	file *os.File
	err  error
}

// newTray takes the files that came with a request.
func (s *server) newTray(m toWorker) *tray {
	t := &tray{server: s, grant: m.Request.grant(), files: map[fileID]handed{}}
	t.take(t.unasked(), m.Answer.Errnos)
	return t
}

// open returns a file. If it must ask for it, it also asks for those that ahead names,
// unless that is nil.
func (t *tray) open(id fileID, ahead func() []fileID) (*os.File, error) {
	if _, here := t.files[id]; !here {
		ids := []fileID{id}
		if ahead != nil {
			t.clear(id.Kind)
			ids = append(ids, ahead()...)
		}
		a, err := t.server.ask(call{Open: ids})
		if err != nil {
			return nil, err
		}
		t.take(ids, a.Errnos)
	}
	h := t.files[id]
	delete(t.files, id)
	return h.file, h.err
}

// take empties the hatch into t.
func (t *tray) take(ids []fileID, errnos []int) {
	count := 0
	for _, errno := range errnos {
		if errno == 0 {
			count++
		}
	}
	fds, err := t.server.hatch.receive(count)
	for i, id := range ids {
		switch path := t.path(id); {
		case errnos[i] != 0:
			t.files[id] = handed{err: &fs.PathError{Op: "open", Path: path, Err: syscall.Errno(errnos[i])}}
		case len(fds) == 0:
			t.files[id] = handed{err: &fs.PathError{Op: "open", Path: path, Err: cmp.Or[error](err, syscall.EMFILE)}}
		default:
			t.files[id], fds = handed{file: os.NewFile(uintptr(fds[0]), path)}, fds[1:]
		}
	}
}

// clear closes the files of some kinds, which turned out not to be needed.
func (t *tray) clear(kinds ...fileKind) {
	for id, h := range t.files {
		if slices.Contains(kinds, id.Kind) {
			_ = h.file.Close() // it was never used, or never opened
			delete(t.files, id)
		}
	}
}

// sideFiles is the [fs.FS] of a job's side files.
type sideFiles struct{ tray *tray }

func (s sideFiles) Open(name string) (fs.File, error) {
	f, err := s.tray.open(fileID{Kind: sideFile, Name: name}, nil)
	if err != nil {
		return nil, err
	}
	return f, nil
}
