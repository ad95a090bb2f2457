package namespace

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/manager/catalog"
)

// Writable returns the clean form of a path at which the caller may create or
// replace something, and the entry that is there or else nearest on the way.
func (s Session) Writable(p string) (_ string, nearest catalog.Entry, err error) {
	if p, err = Clean(p); err != nil {
		return "", nearest, err
	}
	top, _, _ := strings.Cut(p[1:], "/")
	switch nearest = s.Tx.Nearest(p); {
	case nearest.Path != "/" && !s.owns(nearest), staged(p) && "/"+top != api.StagingFolder(s.User):
		err = api.Forbidden("%s: permission denied", p)
	case nearest.Path != p && !nearest.Folder:
		err = api.Conflict("%s: %s is a file, not a folder", p, nearest.Path)
	}
	return p, nearest, err
}

// inherit returns an entry for the path p in parent.
func (s Session) inherit(parent catalog.Entry, p string, policy layout.Policy) catalog.Entry {
	e := catalog.Entry{File: api.File{Path: p, Owner: parent.Owner, Shared: parent.Shared, Policy: cmp.Or(policy, parent.Policy), Modified: s.Now}}
	if parent.Path == "/" {
		e.Owner, e.Shared = s.User, false
	}
	if staged(p) {
		e.Expires = s.Now.Add(StagingTime)
	}
	return e
}

// MakeFolder returns the folder at a path, which it makes if need be, with those
// above it. If it is new, it has the given policy or else its parent's.
func (s Session) MakeFolder(p string, policy layout.Policy) (catalog.Entry, error) {
	p, nearest, err := s.Writable(p)
	switch {
	case err != nil:
		return nearest, err
	case nearest.Path == p && !nearest.Folder:
		return nearest, api.Conflict("%s is a file, not a folder", p)
	case nearest.Path == p:
		return nearest, nil
	}
	parent, err := s.MakeFolder(path.Dir(p), "")
	if err != nil {
		return parent, err
	}
	e := s.inherit(parent, p, policy)
	e.Folder = true
	e.ID = s.Tx.AddEntry(e)
	return e, nil
}

// Create adds a file whose pieces are written. If one with the same bytes is there,
// it only gets the new pieces, since its own may be lost.
func (s Session) Create(w api.Written, policy layout.Policy, overwrite bool) (layout.FileID, error) {
	p, old, err := s.Writable(w.Path)
	replaces := old.Path == p
	switch {
	case err != nil:
		return 0, err
	case !replaces:
	case old.Folder:
		return 0, api.Conflict("%s is a folder", p)
	case s.written(old, w.Content):
		return old.ID, nil
	case old.Digest == w.Content.Digest && old.Size == w.Content.Size:
		s.Tx.DropStripes(old.ID)
		return old.ID, s.Tx.AddStripes(old.ID, w.Content.Stripes)
	case !overwrite:
		return 0, api.Conflict("%s already exists with other contents; --overwrite would replace it", p)
	}
	parent, err := s.MakeFolder(path.Dir(p), "")
	if err != nil {
		return 0, err
	}
	e := s.inherit(parent, p, policy)
	if replaces {
		e.Owner, e.Shared, e.Policy = old.Owner, old.Shared, cmp.Or(policy, old.Policy)
		s.trash(p)
	}
	e.Size, e.Digest, e.Head = w.Content.Size, w.Content.Digest, w.Content.Head
	e.ID = s.Tx.AddEntry(e)
	return e.ID, s.Tx.AddStripes(e.ID, w.Content.Stripes)
}

// written reports whether e came from this very content, as when a commit is repeated.
func (s Session) written(e catalog.Entry, c layout.Content) bool {
	for stored := range s.Tx.Stripes(e.ID, 0) {
		return len(c.Stripes) > 0 && slices.ContainsFunc(stored.Pieces, func(p layout.Piece) bool {
			return slices.ContainsFunc(c.Stripes[0].Pieces, func(q layout.Piece) bool { return p.ID == q.ID })
		})
	}
	return c.Size == 0
}

func (s Session) trash(p string) { s.Tx.TrashTree(p, s.Now.Add(s.TrashTime)) }

// Move renames a file or folder, or moves it into the folder at r.To.
func (s Session) Move(r api.Rename) error {
	from, err := s.findMovable(r.From)
	if err != nil {
		return err
	}
	to, nearest, err := s.Writable(r.To)
	if err == nil && (nearest.Path == to && nearest.Folder || strings.HasSuffix(r.To, "/")) {
		to, nearest, err = s.Writable(path.Join(to, path.Base(from.Path)))
	}
	switch {
	case err != nil:
		return err
	case nearest.Path == to:
		return api.Conflict("%s already exists", to)
	case strings.HasPrefix(to, from.Path+"/"):
		return api.Invalid("%s cannot be moved into itself", from.Path)
	case staged(to):
		return api.Invalid("%s: nothing can be moved into a staging folder", to)
	}
	owner, err := s.adopter(to, from)
	if err == nil {
		s.Tx.MoveTree(from.Path, to, owner)
	}
	return err
}

// adopter makes the folder of p, and returns who will own e there.
func (s Session) adopter(p string, e catalog.Entry) (owner string, err error) {
	if s.Tx.Nearest(p).Path == "/" {
		s.User = e.Owner // so that an admin's help takes nothing away
	}
	parent, err := s.MakeFolder(path.Dir(p), "")
	return cmp.Or(parent.Owner, e.Owner), err
}

// Remove moves a file or folder to the trash.
func (s Session) Remove(r api.Removal) error {
	e, err := s.findMovable(r.Path)
	if err == nil && !r.Recursive && len(s.Tx.Children(e.Path, "")) > 0 {
		return api.Conflict("%s is a folder that is not empty; -r would remove it", e.Path)
	}
	if err == nil {
		s.trash(e.Path)
	}
	if p, invalid := Clean(r.Path); r.Purge && invalid == nil && s.Tx.ExpireTrash(p, s.scope()) > 0 {
		return nil
	}
	return err
}

// Trash returns what the caller has had removed at or below a path, the latest first.
func (s Session) Trash(p string) ([]catalog.Entry, error) {
	p, err := Clean(p)
	if err != nil {
		return nil, err
	}
	return s.Tx.Trashed(p, s.scope(), s.Now), nil
}

// Restore brings back what was last removed from a path.
func (s Session) Restore(p string) error {
	p, nearest, err := s.Writable(p)
	if err != nil {
		return err
	}
	trashed := s.Tx.Trashed(p, s.scope(), s.Now)
	i := slices.IndexFunc(trashed, func(e catalog.Entry) bool { return e.Path == p })
	switch {
	case i < 0:
		return api.NotFound("%s is not in the trash", p)
	case nearest.Path == p:
		return api.Conflict("%s exists again; move that aside first", p)
	}
	owner, err := s.adopter(p, trashed[i])
	if err != nil {
		return err
	}
	// Its folder may have been unshared while it was in the trash.
	if s.Tx.RestoreTree(trashed[i], owner); !s.Tx.Nearest(path.Dir(p)).Shared {
		s.Tx.ShareTree(p, false)
	}
	return nil
}
