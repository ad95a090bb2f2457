// Package motleytest lets tests build guests in any language, and run them
// with the real motley command.
package motleytest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/motley/motley/internal/toolchain"
)

// RequireVariable names the variable that makes a missing toolchain fail a test, not skip it.
const RequireVariable = "MOTLEY_REQUIRE_TOOLCHAINS"

// home holds the command, its cache and its settings.
var home string

// Main runs a package's tests. Call it from TestMain.
func Main(m *testing.M) {
	var err error
	if home, err = os.MkdirTemp("", "motleytest"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	m.Run()
}

// Checkout returns the root of the repository.
var Checkout = sync.OnceValues(func() (string, error) {
	goMod, err := exec.CommandContext(context.Background(), "go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(goMod))), err
})

var buildCommand = sync.OnceValue(func() error {
	root, err := Checkout()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", "-o", home, "./cmd/motley")
	cmd.Dir = root
	if messages, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build motley: %w\n%s", err, messages)
	}
	// go test forgets a result when a folder that the test itself read has changed.
	return filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		return err
	})
})

// SkipIfMissing ends the test if err says that a toolchain is missing.
func SkipIfMissing(t *testing.T, err error) {
	t.Helper()
	if _, missing := errors.AsType[*toolchain.MissingError](err); !missing {
		return
	}
	if os.Getenv(RequireVariable) != "" {
		t.Fatal(err)
	}
	t.Skip(err)
}

// Build builds the guest in dir into the command's cache, and returns the folder's absolute path.
func Build(t *testing.T, dir string) string {
	t.Helper()
	_, err := toolchain.Build(t.Context(), dir, filepath.Join(home, "builds"))
	SkipIfMissing(t, err)
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Module returns a .wasm file of the guest in dir, for a test that runs it many times.
func Module(t *testing.T, dir string) string {
	t.Helper()
	module, err := toolchain.Build(t.Context(), Build(t, dir), filepath.Join(home, "builds"))
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(Folder(t, Files{"guest.wasm": string(module)}), "guest.wasm")
}

// Files has the text of some files, by their paths.
type Files map[string]string

// Folder returns a temporary folder that holds files.
func Folder(t *testing.T, files Files) string {
	t.Helper()
	dir := t.TempDir()
	files.Write(t, dir)
	return dir
}

// Write writes the files in dir.
func (f Files) Write(t *testing.T, dir string) {
	t.Helper()
	for name, text := range f {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

// A Result is how a run of the command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Try runs motley in dir.
func Try(t *testing.T, dir string, args ...string) Result {
	t.Helper()
	return execute(t, dir, filepath.Join(home, "motley"), args...)
}

// Shell runs a script that must succeed, with motley on its PATH, and returns its stdout.
func Shell(t *testing.T, dir, script string) string {
	t.Helper()
	result := execute(t, dir, "sh", "-ec", `PATH="$0:$PATH"; `+script, home)
	if result.Status != 0 {
		t.Fatalf("%s: exit status %d\n%s", script, result.Status, result.Stderr)
	}
	return result.Stdout
}

func execute(t *testing.T, dir, program string, args ...string) Result {
	t.Helper()
	if err := buildCommand(); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), program, args...)
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	// The user's own login must not send these jobs to a cluster.
	cmd.Env = append(cmd.Environ(), "MOTLEY_CACHE="+home, "MOTLEY_CONFIG="+home, "MOTLEY_TOKEN=")
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Run is [Try] for a command that must succeed.
func Run(t *testing.T, dir string, args ...string) Result {
	t.Helper()
	result := Try(t, dir, args...)
	if result.Status != 0 {
		t.Fatalf("motley %s: exit status %d\n%s", strings.Join(args, " "), result.Status, result.Stderr)
	}
	return result
}

// CompareLines fails the test at the first line in which got and want differ.
func CompareLines(t *testing.T, got, want string) {
	t.Helper()
	gotLines, wantLines := append(strings.SplitAfter(got, "\n"), "the end"), append(strings.SplitAfter(want, "\n"), "the end")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("line %d is %.200q, want %.200q", i+1, gotLines[i], wantLines[i])
		}
	}
}
