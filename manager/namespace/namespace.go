// Package namespace holds the rules of a cluster's files: what a path is, who may
// do what, and how the trash works.
//
// Anyone but a viewer may make something at the root, and then owns it and all
// that comes to be below it. Others can read only what has been shared.
package namespace

import (
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/manager/catalog"
)

const (
	maxPathBytes = 4096

	// StagingTime is how long a staged file stays after its last use.
	StagingTime = 24 * time.Hour
)

// A Session is one caller's view of the namespace, within one transaction.
type Session struct {
	Tx        *catalog.Tx
	User      string
	Admin     bool
	Now       time.Time
	TrashTime time.Duration
}

// Clean returns the one spelling of a path.
func Clean(p string) (string, error) {
	switch {
	case !strings.HasPrefix(p, "/"):
		return "", api.Invalid("%q: a path must start with /", p)
	case !utf8.ValidString(p) || strings.ContainsAny(p, "\x00\ufffd"): // JSON turns other bytes into U+FFFD
		return "", api.Invalid("%q: a path must be valid UTF-8", p)
	case len(p) > maxPathBytes:
		return "", api.Invalid("%.100q...: a path may have at most %d bytes", p, maxPathBytes)
	}
	return path.Clean(p), nil
}

func staged(p string) bool { return strings.HasPrefix(p, api.StagingPrefix) }

// scope is the owner whose entries the session may change, or empty for all.
func (s Session) scope() string {
	if s.Admin {
		return ""
	}
	return s.User
}

func (s Session) owns(e catalog.Entry) bool { return s.Admin || e.Owner == s.User }

func (s Session) reads(e catalog.Entry) bool { return s.owns(e) || e.Shared && e.Trash == 0 }

func missing(p string) error {
	if input.IsGlob(p) {
		return api.NotFound("%s: no such file or folder; only cat and a job's inputs take globs", p)
	}
	return api.NotFound("%s: no such file or folder", p)
}

// Find returns an entry that the caller may read.
func (s Session) Find(p string) (catalog.Entry, error) {
	p, err := Clean(p)
	if err != nil {
		return catalog.Entry{}, err
	}
	// Inside another's folder, even whether a name exists is private.
	switch e := s.Tx.Nearest(p); {
	case !s.reads(e):
		return catalog.Entry{}, api.Forbidden("%s: permission denied", p)
	case e.Path != p:
		return catalog.Entry{}, missing(p)
	default:
		return e, nil
	}
}

// FindID returns a file that the caller may read.
func (s Session) FindID(id layout.FileID) (catalog.Entry, error) {
	if e, found := s.Tx.EntryByID(id); found && s.reads(e) {
		return e, nil
	}
	return catalog.Entry{}, api.NotFound("the file has been deleted, or is not shared")
}

func (s Session) findOwn(p string) (catalog.Entry, error) {
	e, err := s.Find(p)
	if err == nil && !s.owns(e) {
		err = api.Forbidden("%s: permission denied: only its owner may change it", e.Path)
	}
	return e, err
}

// findMovable is findOwn for anything but the root.
func (s Session) findMovable(p string) (catalog.Entry, error) {
	e, err := s.findOwn(p)
	if err == nil && e.Path == "/" {
		err = api.Invalid("/: the root is always there, and always shared")
	}
	return e, err
}

// List returns a page of what the caller may see in a folder, or the file at a path.
func (s Session) List(q api.FileQuery) (page []catalog.Entry, more bool, err error) {
	top, err := s.Find(q.Path)
	if err != nil || !top.Folder {
		return []catalog.Entry{top}, false, err
	}
	// A page is never empty unless it is the last, as the next starts from its end.
	for more = true; more && len(page) == 0; {
		if q.Recursive {
			page = s.Tx.Tree(top.Path, q.After)
		} else {
			page = s.Tx.Children(top.Path, q.After)
		}
		if more = len(page) == catalog.PageSize; more {
			q.After = page[len(page)-1].Path
		}
		page = slices.DeleteFunc(page, func(e catalog.Entry) bool {
			return e.ID == top.ID || !s.reads(e) || staged(e.Path) && !staged(top.Path)
		})
	}
	return page, more, nil
}

// Usage totals the files that the caller may read at a path.
func (s Session) Usage(p string) (api.Usage, error) {
	e, err := s.Find(p)
	if err != nil {
		return api.Usage{}, err
	}
	return s.Tx.Usage(e.Path, s.scope()), nil
}

// Share lets everyone read all that is at or below a path, or stops them.
func (s Session) Share(p string, shared bool) error {
	e, err := s.findMovable(p)
	if err == nil {
		s.Tx.ShareTree(e.Path, shared)
	}
	return err
}

// SetPolicy sets the policy of all that is at or below a path.
func (s Session) SetPolicy(p string, policy layout.Policy) error {
	e, err := s.findOwn(p)
	if err == nil {
		s.Tx.SetTreePolicy(e.Path, policy)
	}
	return err
}
