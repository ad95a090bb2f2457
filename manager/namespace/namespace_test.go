package namespace

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/manager/catalog"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func asUsers(t *testing.T, act func(ann, bob, admin Session)) {
	t.Helper()
	c := must(catalog.Open(t.Context(), filepath.Join(t.TempDir(), "db"), nil))
	defer c.Close()
	must(0, c.Update(func(tx *catalog.Tx) error {
		as := func(user string) Session { return Session{tx, user, user == "admin", time.Now(), time.Hour} }
		act(as("ann"), as("bob"), as("admin"))
		return nil
	}))
}

// create makes files that all differ, and that have no stripes.
func create(s Session, paths ...string) {
	for _, p := range paths {
		must(s.Create(api.Written{Path: p, Content: layout.Content{Size: 1, Digest: string(layout.NewIntentID())}}, "", true))
	}
}

func TestNothingBecomesSharedByAccident(t *testing.T) {
	asUsers(t, func(ann, bob, admin Session) {
		create(ann, "/d/private", "/e/removed", "/top")
		must(0, ann.Share("/d", true))
		must(0, ann.Share("/d/private", false))
		create(ann, "/d/private", "/d/public")

		must(0, ann.Share("/e", true))
		id := must(bob.Find("/e/removed")).ID
		must(0, ann.Remove(api.Removal{Path: "/e/removed"}))
		must(0, ann.Share("/e", false))
		must(0, ann.Restore("/e/removed"))
		if _, err := bob.FindID(id); err == nil {
			t.Error("a restored file is shared again")
		}
		if files := must(bob.Files("/")); len(files) != 1 || files[0].Path != "/d/public" {
			t.Errorf("bob can read %+v", files)
		}
		if create(admin, "/top", "/d/gift"); must(ann.Find("/top")).Owner != "ann" || must(ann.Find("/d/gift")).Owner != "ann" {
			t.Error("an admin's write took a file from its owner")
		}
	})
}

func TestInputsAreChosenAsLocalOnesAre(t *testing.T) {
	asUsers(t, func(ann, bob, _ Session) {
		for i := range 2 * catalog.PageSize {
			create(bob, fmt.Sprint("/b/", i)) // pages in which ann sees nothing
		}
		create(ann, "/d/a.txt", "/d/a/1", "/d/[ab].txt", "/d/_SUCCESS", "/d/.git/2", "/d.txt")
		for pattern, want := range map[string]string{
			"/d":          "/d/[ab].txt /d/a/1 /d/a.txt",
			"/":           "/d/[ab].txt /d/a/1 /d/a.txt /d.txt",
			"/d/[ab].txt": "/d/[ab].txt",
			"/d/[ba].txt": "/d/a.txt",
			"/d/?":        "/d/a/1",
			"/d/_SUCCESS": "/d/_SUCCESS",
			"/d/*.gz":     "/d/*.gz: no file matches",
			"/b/*":        "/b: permission denied",
		} {
			files, err := ann.Inputs(pattern)
			var got []string
			for _, f := range files {
				got = append(got, f.Path)
			}
			if err != nil {
				got = []string{err.Error()}
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s gave %q", pattern, got)
			}
		}
	})
}
