package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func benchmark(t *testing.T, args ...string) (string, error) {
	t.Helper()
	var out strings.Builder
	cmd := command()
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	cmd.SetArgs(append(args, "--checkout", "../..", "--dir", t.TempDir(), "--size", "100kB", "--rounds", "1"))
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func TestAPeerWithOtherOutputFailsTheRun(t *testing.T) {
	t.Setenv("MOTLEY_CACHE", t.TempDir())
	out, err := benchmark(t, "sort", "--duckdb", "true") // which writes nothing
	if !strings.Contains(out, "| sort | 100 kB | Motley |") || err == nil || !strings.Contains(err.Error(), "DuckDB (0 lines) differs from Motley's (1000 lines)") {
		t.Errorf("got %v\n%s", err, out)
	}
}

// Each step checks its own result.
func TestASmallCrowdGoesThroughEveryStep(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmark reads /proc")
	}
	if out, err := benchmark(t, "scale", "--nodes", "30", "--files", "1000", "--tasks", "1000"); err != nil || !strings.Contains(out, "| Remove a node") {
		t.Errorf("got %v\n%s", err, out)
	}
}

func TestFingerprints(t *testing.T) {
	of := func(text string, ordered bool) fingerprint {
		dir := t.TempDir()
		writeErr := os.WriteFile(filepath.Join(dir, "part"), []byte(text), 0o600)
		f, err := fingerprintOf(dir, ordered)
		if writeErr != nil || err != nil {
			t.Fatal(writeErr, err)
		}
		return f
	}
	if of("a\nb\n", false) != of("b\na\n", false) || of("a\nb\n", true) == of("b\na\n", true) || of("a\nb\n", false) == of("a\nc\n", false) {
		t.Error("a fingerprint must follow the lines, and their order only if asked")
	}
}
