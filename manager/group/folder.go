package group

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/durable"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/manager/backup"
)

const (
	keyName     = "ca.key"
	catalogName = "catalog.db"
	stateName   = "manager.json"
	logPrefix   = "log"
)

// State is what a manager remembers outside its catalog.
type State struct {
	ID        string   `json:"id"`
	Name      string   `json:"name"`
	Listen    string   `json:"listen"`
	Advertise []string `json:"advertise"`
	Others    []string `json:"others"` // addresses from which a missing catalog can be fetched
	KeyShown  bool     `json:"key_shown"`
}

// A Folder is a manager's data folder, which no other process can open meanwhile.
type Folder struct {
	Dir   string
	State State
	Close func() error

	named bool // by the admin
}

// OpenFolder opens a folder, or makes it. A name counts only for a new manager.
func OpenFolder(dir, name string) (f *Folder, err error) {
	f = &Folder{Dir: dir, named: name != ""}
	if f.Close, err = durable.Claim(dir); err != nil {
		return nil, err
	}
	if f.State, err = durable.Load[State](f.Path(stateName)); err == nil {
		err = errors.Join(os.RemoveAll(f.scratchDir()), os.Mkdir(f.scratchDir(), 0o700))
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	if !f.has(keyName) || f.State.Name == "" {
		f.State.Name = cmp.Or(name, f.State.Name, service.HostName())
	}
	f.State.ID = cmp.Or(f.State.ID, rand.Text())
	return f, nil
}

// Save saves f.State, which may change only until the manager runs.
func (f *Folder) Save() error { return f.save(f.State) }

func (f *Folder) save(s State) error { return durable.Save(f.Path(stateName), s) }

// Path returns that of a file in f.
func (f *Folder) Path(name string) string { return filepath.Join(f.Dir, name) }

// CatalogPath returns where the catalog is.
func (f *Folder) CatalogPath() string { return f.Path(catalogName) }

func (f *Folder) scratchDir() string { return f.Path("scratch") }

// has reports whether some name in f matches a pattern.
func (f *Folder) has(pattern string) bool {
	names, _ := fs.Glob(os.DirFS(f.Dir), pattern) // our patterns are valid
	return len(names) > 0
}

// logDir returns where a generation's journal is.
func (f *Folder) logDir(generation int64) string {
	if generation == 0 {
		return f.Path(logPrefix)
	}
	return f.Path(fmt.Sprint(logPrefix, "-", generation))
}

// removeLogsBefore removes the journals of earlier generations.
func (f *Folder) removeLogsBefore(generation int64) (err error) {
	for earlier := range generation {
		err = errors.Join(err, os.RemoveAll(f.logDir(earlier)))
	}
	return err
}

func (f *Folder) openAuthority() (*auth.Authority, error) {
	if !f.has(keyName) && f.has(catalogName) {
		return nil, fmt.Errorf("%s has a catalog but no %s, without which no node would know this manager; %s", f.Dir, keyName, RestoreAdvice)
	}
	return auth.OpenAuthority(f.Dir)
}

// ReadKey returns the cluster's key from a manager's folder, which may be in use.
func ReadKey(dir string) (auth.Key, error) {
	path := filepath.Join(dir, keyName)
	if _, err := os.Stat(path); err != nil {
		return auth.Key{}, err
	}
	return auth.OpenKey(path)
}

// Source returns the means to back up this manager's catalog.
func (m *Member) Source() backup.Source {
	return backup.Source{Key: m.Authority.Key, Path: m.CatalogPath(), ScratchDir: m.scratchDir()}
}
