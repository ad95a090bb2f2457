package cluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/namespace"
	"github.com/motley/motley/manager/storage"
)

func (s *Server) session(tx *catalog.Tx, c caller) namespace.Session {
	return s.sessionOf(tx, c.Name, c.Role == api.Admin)
}

func (s *Server) sessionOf(tx *catalog.Tx, user string, admin bool) namespace.Session {
	return namespace.Session{Tx: tx, User: user, Admin: admin, Now: time.Now(), TrashTime: s.TrashTime}
}

// reading serves a call that only reads the namespace.
func reading[In, Out any](s *Server, look func(namespace.Session, In) (Out, error)) func(context.Context, caller, In) (Out, error) {
	return func(_ context.Context, c caller, in In) (Out, error) {
		return catalog.Get(s.catalog, func(tx *catalog.Tx) (Out, error) { return look(s.session(tx, c), in) })
	}
}

// changing serves a call that changes the namespace.
func changing[In any](s *Server, change func(namespace.Session, In) error) func(context.Context, caller, In) (api.None, error) {
	return func(_ context.Context, c caller, in In) (api.None, error) {
		return api.None{}, s.once(c, func(tx *catalog.Tx) error { return change(s.session(tx, c), in) })
	}
}

// once makes a change, unless the call has made it before and only lost its answer.
func (s *Server) once(c caller, change func(*catalog.Tx) error) error {
	return s.catalog.Update(func(tx *catalog.Tx) error {
		if key := c.header.Get(api.KeyHeader); key != "" && !tx.FirstCall(fmt.Sprintf("%.16x", sha256.Sum256([]byte(c.Name+" "+key))), time.Now()) {
			return nil
		}
		return change(tx)
	})
}

func toFiles(entries []catalog.Entry, more bool, err error) (api.Files, error) {
	page := api.Files{More: more}
	for _, e := range entries {
		page.Files = append(page.Files, e.File)
	}
	return page, err
}

func (s *Server) routeFiles(r router) {
	type session = namespace.Session
	route(r, api.StatFiles, reading(s, s.statFiles))
	route(r, api.GetFile, reading(s, func(n session, q api.Path) (api.File, error) {
		e, err := n.Find(q.Path)
		return e.File, err
	}))
	route(r, api.ListFiles, reading(s, func(n session, q api.FileQuery) (api.Files, error) { return toFiles(n.List(q)) }))
	route(r, api.MatchFiles, reading(s, func(n session, q api.Path) (api.Files, error) {
		entries, err := n.Inputs(q.Path)
		return toFiles(entries, false, err)
	}))
	route(r, api.GetUsage, reading(s, func(n session, q api.Path) (api.Usage, error) { return n.Usage(q.Path) }))
	route(r, api.ListTrash, reading(s, func(n session, q api.Path) (api.Files, error) {
		entries, err := n.Trash(q.Path)
		return toFiles(entries, false, err)
	}))
	route(r, api.MakeFolder, changing(s, func(n session, q api.Path) error {
		_, err := n.MakeFolder(q.Path, "")
		return err
	}))
	route(r, api.Move, changing(s, session.Move))
	route(r, api.Remove, changing(s, session.Remove))
	route(r, api.Restore, changing(s, func(n session, q api.Path) error { return n.Restore(q.Path) }))
	route(r, api.Share, changing(s, func(n session, q api.Sharing) error { return n.Share(q.Path, q.Shared) }))
	route(r, api.SetPolicy, s.setPolicy)
	route(r, api.Locate, s.locate)
	route(r, api.CheckFiles, s.checkFiles)
}

func (s *Server) statFiles(n namespace.Session, q api.Paths) (api.Files, error) {
	var found []catalog.Entry
	for _, p := range q.Paths {
		if e, err := n.Find(p); err == nil {
			found = append(found, e)
		}
	}
	for i, health := range s.keeper.Health(n.Tx, found) {
		found[i].Unreadable = health.Survives < 0
	}
	return toFiles(found, false, nil)
}

func (s *Server) setPolicy(_ context.Context, c caller, change api.PolicyChange) (api.None, error) {
	if _, err := s.keeper.Shape(change.Policy); err != nil {
		return api.None{}, err
	}
	defer s.keeper.Stir()
	return api.None{}, s.once(c, func(tx *catalog.Tx) error { return s.session(tx, c).SetPolicy(change.Path, change.Policy) })
}

func (s *Server) locate(_ context.Context, c caller, q api.Ranges) (api.Located, error) {
	return catalog.Get(s.catalog, func(tx *catalog.Tx) (api.Located, error) {
		for _, r := range q.Ranges {
			if _, err := s.session(tx, c).FindID(r.File); err != nil {
				return api.Located{}, err
			}
		}
		return api.Located{Stripes: s.keeper.Locate(tx, q.Ranges, s.pass(c))}, nil
	})
}

func (s *Server) checkFiles(ctx context.Context, c caller, q api.Check) (page api.Healths, err error) {
	var files []catalog.Entry
	err = s.catalog.View(func(tx *catalog.Tx) (err error) {
		for page.More = true; page.More && len(files) == 0 && err == nil; {
			if files, page.More, err = s.session(tx, c).List(api.FileQuery{Path: q.Path, Recursive: true, After: q.After}); len(files) > 0 {
				q.After = files[len(files)-1].Path
			}
			files = slices.DeleteFunc(files, func(e catalog.Entry) bool { return e.Folder })
		}
		return err
	})
	if err == nil && q.Verify {
		// A page is about as much as nodes read in a minute, so that calls do not time out.
		for n, room := 0, int64(8<<30); n < len(files); n, room = n+1, room-files[n].Size {
			if room < 0 {
				files, page.More = files[:n], true
				break
			}
		}
		err = s.keeper.Verify(ctx, files)
	}
	if err != nil {
		return page, err
	}
	page.Files, err = catalog.Get(s.catalog, func(tx *catalog.Tx) ([]api.Health, error) { return s.keeper.Health(tx, files), nil })
	return page, err
}

func (s *Server) openUpload(_ context.Context, c caller, q api.PolicyChange) (layout.Intent, error) {
	return catalog.Make(s.catalog, func(tx *catalog.Tx) (layout.Intent, error) {
		_, nearest, err := s.session(tx, c).Writable(q.Path)
		if err != nil {
			return layout.Intent{}, err
		}
		intent, err := s.keeper.NewIntent(cmp.Or(q.Policy, nearest.Policy))
		tx.PutIntent(catalog.Intent{ID: intent.ID, Owner: c.Name, Policy: q.Policy, Expires: time.Now().Add(storage.UploadLease)})
		return intent, err
	})
}

// upload returns an intent that the caller has open.
func upload(tx *catalog.Tx, c caller, id layout.IntentID) (catalog.Intent, error) {
	intent, _ := tx.Intent(id)
	if intent.Owner != c.Name || intent.Expires.IsZero() || intent.Ended {
		return intent, api.Conflict("the upload is not open; it may have stood still for too long")
	}
	return intent, nil
}

func (s *Server) place(_ context.Context, c caller, v layout.Vacancy) (layout.Placement, error) {
	if _, err := catalog.Get(s.catalog, func(tx *catalog.Tx) (catalog.Intent, error) { return upload(tx, c, v.Intent) }); err != nil {
		return layout.Placement{}, err
	}
	return s.keeper.Place(v, s.pass(c))
}

func (s *Server) commitUpload(_ context.Context, c caller, commit api.Commit) (api.None, error) {
	var written []layout.FileID
	err := s.once(c, func(tx *catalog.Tx) error {
		intent, err := upload(tx, c, commit.Intent)
		if err != nil {
			return err
		}
		files := s.session(tx, c)
		for _, folder := range commit.Folders {
			if _, err := files.MakeFolder(folder, intent.Policy); err != nil {
				return err
			}
		}
		for _, f := range commit.Files {
			if err := storage.CheckContent(f.Content, intent.ID); err != nil {
				return err
			}
			id, err := files.Create(f, intent.Policy, commit.Overwrite)
			if written = append(written, id); err != nil {
				return err
			}
		}
		intent.Expires = time.Now().Add(storage.UploadLease)
		tx.PutIntent(intent)
		return nil
	})
	if err == nil {
		s.keeper.Inspect(written)
	}
	return api.None{}, err
}

func (s *Server) closeUpload(_ context.Context, c caller, u api.Upload) (api.None, error) {
	intent, err := catalog.Get(s.catalog, func(tx *catalog.Tx) (catalog.Intent, error) { return upload(tx, c, u.Intent) })
	if err == nil {
		return api.None{}, s.keeper.EndIntents(intent.ID)
	}
	if intent.Ended {
		err = nil
	}
	return api.None{}, err
}
