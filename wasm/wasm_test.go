package wasm

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/motley/motley/internal/guesttest"
)

func load(t *testing.T, binary []byte, err error) (*Module, error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := Compile(t.Context(), binary, dir); err != nil {
		return nil, err
	}
	m, err := Load(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close(t.Context()) })
	return m, nil
}

func guest(output io.Writer, args ...string) Guest {
	return Guest{
		Args: args, MemoryBytes: 128 << 20, Sleep: time.Sleep,
		Stdin: strings.NewReader("").Read, Stdout: output.Write, Stderr: output.Write,
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for name, want := range map[string]string{
		"text":       "not a WebAssembly module",
		"component":  "wasip2",
		"cut":        "cannot be compiled",
		"library":    "no _start function",
		"trap":       "trap: unreachable",
		"recursion":  "trap: stack overflow",
		"big-memory": "out of memory",
	} {
		m, err := load(t, guesttest.Faulty()[name], nil)
		if err == nil {
			err = m.Run(t.Context(), guest(io.Discard))
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestAGuestCannotIgnoreAFailedWrite(t *testing.T) {
	t.Parallel()
	binary, err := guesttest.Build(t.Context(), guesttest.Filter)
	m, err := load(t, binary, err)
	if err != nil {
		t.Fatal(err)
	}
	g, errFull := guest(io.Discard, "yes"), errors.New("full")
	g.Stdout = func([]byte) (int, error) { return 0, errFull }
	if err := m.Run(t.Context(), g); !errors.Is(err, errFull) {
		t.Errorf("got %v", err)
	}
}

// The SDK has paths that only a guest takes. With Go's runtime and testing
// package, its tests are also a large program for the optimizer to get right.
func TestTheSDKPassesItsTestsAsAGuest(t *testing.T) {
	t.Parallel()
	binary, err := guesttest.BuildTests(t.Context(), "sdk")
	m, err := load(t, binary, err)
	if err != nil {
		t.Fatal(err)
	}
	var output bytes.Buffer
	if err := m.Run(t.Context(), guest(&output, "sdk", "-test.v")); err != nil || !strings.Contains(output.String(), "--- PASS: TestWords") {
		t.Errorf("%v\n%s", err, &output)
	}
}

func TestADamagedCacheIsAnError(t *testing.T) {
	dir := t.TempDir()
	if err := Compile(t.Context(), guesttest.Faulty()["trap"], dir); err != nil || !Compiled(dir) {
		t.Fatal(err)
	}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		good, err := os.ReadFile(path)
		bad := bytes.Clone(good)
		bad[len(bad)-10] ^= 1
		err = errors.Join(err, os.WriteFile(path, bad, 0o600))
		if _, err := Load(t.Context(), dir); err == nil {
			t.Errorf("damage to %s went unnoticed", entry.Name())
		}
		return errors.Join(err, os.WriteFile(path, good, 0o600))
	})
	if err != nil {
		t.Fatal(err)
	}
}
