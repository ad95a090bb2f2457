package namespace

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/output"
	"github.com/motley/motley/manager/catalog"
)

// Files returns all the files at or below a path that the caller may read, in the
// order of a walk by name.
func (s Session) Files(p string) (files []catalog.Entry, err error) {
	for q, more := (api.FileQuery{Path: p, Recursive: true}), true; more; {
		var page []catalog.Entry
		if page, more, err = s.List(q); err != nil {
			return nil, err
		}
		for _, e := range page {
			if q.After = e.Path; !e.Folder {
				files = append(files, e)
			}
		}
	}
	slices.SortFunc(files, func(a, b catalog.Entry) int { return input.WalkOrder(a.Path, b.Path) })
	return files, nil
}

// Inputs returns the files that a job's input names, by the rules of input.List.
func (s Session) Inputs(pattern string) ([]catalog.Entry, error) {
	top, err := s.Find(pattern)
	glob := "**"
	if err != nil && input.IsGlob(pattern) {
		var base string
		base, glob = doublestar.SplitPattern(pattern)
		top, err = s.Find(base)
	}
	if err != nil || !top.Folder && glob == "**" {
		return []catalog.Entry{top}, err
	}
	files, err := s.Files(top.Path)
	files = slices.DeleteFunc(files, func(e catalog.Entry) bool {
		return !input.Selects(glob, strings.TrimPrefix(strings.TrimPrefix(e.Path, top.Path), "/"))
	})
	if err == nil && len(files) == 0 && glob != "**" {
		err = api.NotFound("%s: no file matches", pattern)
	}
	return files, err
}

// Use keeps a staged file for a while longer.
func (s Session) Use(e catalog.Entry) {
	if staged(e.Path) && e.Expires.Sub(s.Now) < StagingTime*9/10 {
		s.Tx.Keep(e.ID, s.Now.Add(StagingTime))
	}
}

// CheckOutput returns the clean path and the policy of a job's output, if the
// caller may put it there.
func (s Session) CheckOutput(p string, overwrite bool) (string, layout.Policy, error) {
	p, nearest, err := s.Writable(p)
	if err == nil && nearest.Path == p {
		mark, marked := s.Tx.Entry(path.Join(p, output.SuccessMark))
		if refusal := output.CheckReplace(marked && !mark.Folder && p != "/", overwrite); refusal != nil {
			err = api.Conflict("output %s: %v", p, refusal)
		}
	}
	return p, nearest.Policy, err
}

// Publish makes a job's output, in place of any earlier one, and returns its files: a
// mark, and then those whose paths are given from p.
func (s Session) Publish(p string, overwrite bool, parts []api.Written) (files []layout.FileID, err error) {
	p, policy, err := s.CheckOutput(p, overwrite)
	if err != nil {
		return nil, err
	}
	old, replaces := s.Tx.Entry(p)
	if replaces {
		s.trash(p)
		s.User = old.Owner // so that an admin's job takes nothing away
	}
	if _, err := s.MakeFolder(p, policy); err != nil {
		return nil, err
	}
	for _, w := range append([]api.Written{{Path: output.SuccessMark, Content: layout.Content{Digest: layout.EmptyDigest}}}, parts...) {
		w.Path = path.Join(p, w.Path)
		id, err := s.Create(w, "", false)
		if files = append(files, id); err != nil {
			return nil, err
		}
	}
	if replaces {
		s.Tx.ShareTree(p, old.Shared)
	}
	return files, nil
}
