package main

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"
)

func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestVersionsAreThoseOfGo(t *testing.T) {
	need(t, "git")
	dir := t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_COMMITTER_DATE", "2026-03-04T05:06:07+01:00")
	git := func(args ...string) string {
		return must(tool(t.Context(), nil, "git", append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...))
	}
	commit := func() string {
		git("commit", "--allow-empty", "-m", "change")
		return git("rev-parse", "--short=12", "HEAD")
	}
	expect := func(want string) {
		t.Helper()
		if got := must(readStamp(t.Context(), dir)).version; got != want {
			t.Errorf("the version is %s, not %s", got, want)
		}
	}

	if _, err := readStamp(t.Context(), dir); err == nil {
		t.Error("a folder with no history has a version")
	}
	git("init")
	expect("v0.0.0-20260304040607-" + commit())
	for _, tag := range []string{"v0.9.0", "v0.10.0", "v1", "nightly"} {
		git("tag", tag)
	}
	expect("v0.10.0")
	next := "v0.10.1-0.20260304040607-" + commit()
	expect(next)
	must(0, writeFile(filepath.Join(dir, "new"), nil))
	expect(next + "+dirty")
}

func TestAnArchiveKeepsModesButNotTimes(t *testing.T) {
	need(t, "tar")
	pack := func(built time.Time) string {
		name := filepath.Join(t.TempDir(), "a.tar.gz")
		must(0, writeArchive(name, "top", fstest.MapFS{
			"motley":          {Data: []byte("binary"), Mode: 0o755, ModTime: built},
			"examples/a.wasm": {Data: []byte("module"), Mode: 0o644, ModTime: built},
		}, time.Unix(1e9, 0)))
		return name
	}
	first, second := pack(time.Unix(2e9, 0)), pack(time.Unix(3e9, 0))
	if !bytes.Equal(must(os.ReadFile(first)), must(os.ReadFile(second))) {
		t.Error("a later build has other bytes")
	}
	dir := t.TempDir()
	must(tool(t.Context(), nil, "tar", "-xpzf", first, "-C", dir))
	for name, want := range map[string]fs.FileMode{"motley": 0o755, "examples": fs.ModeDir | 0o755, "examples/a.wasm": 0o644} {
		if got := must(os.Stat(filepath.Join(dir, "top", name))).Mode(); got != want {
			t.Errorf("%s has the mode %v, not %v", name, got, want)
		}
	}
}
