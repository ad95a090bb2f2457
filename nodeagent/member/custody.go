package member

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/durable"
	"github.com/motley/motley/internal/wire"
)

// A node keeps a backup of the catalog if it is asked to, and always knows who else does.
const (
	copyName = "catalog.backup"
	markName = "catalog.mark"

	// A restored manager replaces the copy with what may be older, so the last one stays until an admin confirms.
	asideName = "catalog.before-restore.backup"
)

// serveCustody serves the managers. Only the present leader may write the copy. The rest must
// work when the node has lost its managers, and has no epoch to go by.
func (m *member) serveCustody(mux *http.ServeMux) {
	nothing := func(*http.Request) string { return "" }
	mux.Handle("PUT "+wire.CopyPath, m.gate.Guard(auth.Manage, nothing, orFail(m.writeCopy)))
	mux.Handle("PUT "+wire.DirectoryPath, m.rescueGate.Guard(auth.Manage, nothing, orFail(m.takeDirectory)))
	mux.Handle("GET "+wire.CopyPath, m.rescueGate.Guard(auth.Manage, nothing, func(w http.ResponseWriter, r *http.Request) {
		if _, err := os.Stat(m.path(copyName)); err != nil {
			http.Error(w, "it keeps no copy", http.StatusNotFound)
			return
		}
		http.ServeFile(w, r, m.path(copyName))
	}))
	mux.Handle("GET "+wire.DirectoryPath, m.rescueGate.Guard(auth.Manage, nothing, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(wire.Marshal(m.state.get().Directory)) // the caller may have gone
	}))
}

func orFail(serve func(*http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := serve(r); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}
}

func (m *member) writeCopy(r *http.Request) error {
	at, err := strconv.ParseInt(r.URL.Query().Get("at"), 10, 64)
	if err != nil {
		return err
	}
	if at == 0 {
		err = durable.Replace(m.path(copyName), 0o600, r.Body)
	} else {
		err = extend(m.path(copyName), at, r.Body)
	}
	if err != nil {
		return err
	}
	return m.keepMark(r.URL.Query().Get("mark"))
}

// keepMark writes in place, which is quick and works on a full disk. A torn mark counts as none.
func (m *member) keepMark(mark string) error {
	f, err := os.OpenFile(m.path(markName), os.O_WRONLY|os.O_CREATE|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(f, "%-127s\n", mark)
	return errors.Join(err, f.Close())
}

func (m *member) lastMark() string {
	text, _ := os.ReadFile(m.path(markName)) // a new node has none
	return url.QueryEscape(strings.TrimSpace(string(text)))
}

// extend adds to a file that has a size.
func extend(path string, size int64, r io.Reader) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	if end, err := f.Seek(0, io.SeekEnd); err != nil || end != size {
		return errors.Join(err, fmt.Errorf("%s has %d bytes, not %d", path, end, size))
	}
	if _, err := io.Copy(f, r); err != nil {
		return err
	}
	return f.Sync()
}

func (m *member) takeDirectory(r *http.Request) error {
	data, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	d, err := wire.Unmarshal[wire.Directory](data)
	if err != nil || d.Before(m.state.get().Directory) {
		return err
	}
	m.manager.Learn(d.Managers...)
	if !d.Restored {
		err = os.RemoveAll(m.path(asideName))
	}
	return errors.Join(err, m.state.save(func(s *state) {
		if len(d.Copies) == 0 { // a new leader has made none yet
			d.Copies = s.Directory.Copies
		}
		s.Directory = d
	}))
}

func (m *member) setCopyAside() {
	if err := os.Link(m.path(copyName), m.path(asideName)); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
		m.Log.Error("the copy of the catalog from before its restore was not set aside", "error", err)
	}
}
