package scratch

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestOnlyDeadRunsAreSwept(t *testing.T) {
	root := t.TempDir()
	live, err := New(root)
	must(t, err)
	defer live.Close()
	dead, err := New(root)
	must(t, err)
	outside, foreign := filepath.Join(t.TempDir(), outsidePrefix+"1"), filepath.Join(root, "photos")
	must(t, os.Mkdir(outside, 0o700))
	must(t, os.Mkdir(foreign, 0o700))
	must(t, os.Symlink(outside, filepath.Join(dead.Path, outsideLink)))
	must(t, dead.lock.Close()) // as the death of its process does

	next, err := New(root)
	must(t, err)
	must(t, next.Close())
	for path, want := range map[string]bool{live.Path: true, foreign: true, dead.Path: false, outside: false, next.Path: false} {
		if exists(path) != want {
			t.Errorf("%s: exists is %t", path, !want)
		}
	}
}

func TestTrimKeepsTheNewestAndTheRecent(t *testing.T) {
	dir := t.TempDir()
	ages := map[string]time.Duration{"new": 0, "recent": time.Minute, "old": time.Hour}
	for name, age := range ages {
		must(t, os.Mkdir(filepath.Join(dir, name), 0o700))
		must(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now().Add(-age)))
	}
	if Trim(dir, 3); !exists(filepath.Join(dir, "old")) {
		t.Error("an entry went while there was room")
	}
	if Trim(dir, 1); !exists(filepath.Join(dir, "recent")) || exists(filepath.Join(dir, "old")) {
		t.Error("the wrong entries went")
	}
}
