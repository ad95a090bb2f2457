package toolchain

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

func (b build) compileCargo(ctx context.Context) error {
	rustc, target, err := b.findRustc(ctx)
	if err != nil {
		return err
	}
	cargo, err := findCargo(rustc)
	if err != nil {
		return err
	}
	targetDir := filepath.Join(b.cache, "target")
	recordPath := filepath.Join(targetDir, "sources.json")
	if hasBackdatedEdit(recordPath) {
		if err := os.RemoveAll(targetDir); err != nil {
			return err
		}
	}
	// Cargo adds these flags to the project's own, and RUSTFLAGS replaces both.
	flags := "CARGO_TARGET_" + strings.ToUpper(strings.ReplaceAll(target, "-", "_")) + "_RUSTFLAGS=" + strings.Join(rustFlags, " ")
	messages, err := b.run(ctx, []string{
		cargo, "build", "--release", "--target=" + target, "--target-dir=" + targetDir, "--message-format=json-render-diagnostics",
	}, "RUSTC="+rustc, flags)
	if err != nil {
		return err
	}
	programs := cargoPrograms(messages)
	if len(programs) != 1 {
		return fmt.Errorf("cargo built %d programs, and a job is exactly one", len(programs))
	}
	if err := recordSources(programs[0], recordPath); err != nil {
		return err
	}
	return b.keepModule(programs[0])
}

// TrimCargoPaths keeps the path of root out of what this process builds from now on. Cargo
// would record it for a dependency that lies outside a project's own folder.
func TrimCargoPaths(root string) error {
	flags := slices.Concat(rustFlags, []string{"--remap-path-prefix=" + root + "=."})
	return os.Setenv("CARGO_ENCODED_RUSTFLAGS", strings.Join(flags, "\x1f"))
}

func cargoPrograms(messages string) []string {
	var programs []string
	for line := range strings.Lines(messages) {
		var artifact struct{ Executable string }
		if json.Unmarshal([]byte(line), &artifact) == nil && artifact.Executable != "" {
			programs = append(programs, artifact.Executable)
		}
	}
	return programs
}

// Cargo trusts modification times, so it misses a source that is replaced by an
// older file, as by mv or cp -p. A sourceRecord lets that be seen.
type sourceRecord struct {
	Built   time.Time
	Digests map[string]string // by path
}

// recordSources notes the sources that cargo lists beside program.
func recordSources(program, recordPath string) error {
	rule, err := os.ReadFile(strings.TrimSuffix(program, ".wasm") + ".d")
	if err != nil {
		return err
	}
	record := sourceRecord{time.Now(), map[string]string{}}
	_, paths, _ := strings.Cut(strings.ReplaceAll(string(rule), `\ `, "\x00"), ": ")
	for path := range strings.FieldsSeq(paths) {
		path = strings.ReplaceAll(path, "\x00", " ")
		record.Digests[path] = fileDigest(path)
	}
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return os.WriteFile(recordPath, text, 0o600)
}

func hasBackdatedEdit(recordPath string) bool {
	var record sourceRecord
	if text, err := os.ReadFile(recordPath); err != nil || json.Unmarshal(text, &record) != nil {
		return false
	}
	for path, digest := range record.Digests {
		if info, err := os.Stat(path); err == nil && !info.ModTime().After(record.Built) && fileDigest(path) != digest {
			return true
		}
	}
	return false
}
