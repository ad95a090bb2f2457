package worker

import (
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// A tray holds the files that the agent has handed over, until they are needed. Asking for
// many at once spares a task of small files a call for each.
type tray struct {
	server *server
	files  map[fileID]handed
}

type handed struct {
	file *os.File
	err  error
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
		t.take(a.Slips)
	}
	h := t.files[id]
	delete(t.files, id)
	return h.file, h.err
}

// take empties the hatch into t.
func (t *tray) take(slips []slip) {
	count := 0
	for _, s := range slips {
		if s.Errno == 0 {
			count++
		}
	}
	fds, err := t.server.hatch.receive(count)
	if err == nil {
		err = syscall.EMFILE // of any that did not arrive
	}
	for _, s := range slips {
		switch {
		case s.Errno != 0:
			t.files[s.ID] = handed{err: &fs.PathError{Op: "open", Path: s.Path, Err: syscall.Errno(s.Errno)}}
		case len(fds) == 0:
			t.files[s.ID] = handed{err: &fs.PathError{Op: "open", Path: s.Path, Err: err}}
		default:
			t.files[s.ID], fds = handed{file: os.NewFile(uintptr(fds[0]), s.Path)}, fds[1:]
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
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	f, err := s.tray.open(fileID{Kind: sideFile, Name: name}, nil)
	if err != nil {
		return nil, err
	}
	return f, nil
}
