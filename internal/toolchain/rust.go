package toolchain

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var rustFlags = []string{"-Ctarget-feature=+simd128,+bulk-memory", "-Cstrip=debuginfo"}

// compileRust builds a program that has no Cargo.toml.
func (b build) compileRust(ctx context.Context) error {
	rustc, target, err := b.findRustc(ctx)
	if err != nil {
		return err
	}
	version, err := b.run(ctx, []string{rustc, "--version"})
	if err != nil {
		return err
	}
	command := []string{rustc, "--edition=2021", "--target=" + target, "-Copt-level=3", "-Clto", "-o", b.module, "main.rs"}
	return b.runIfChanged(ctx, slices.Concat(command, rustFlags), version, folderFingerprint(b.dir))
}

// findRustc returns a rustc that has the standard library for WASI, and its name for that target.
func (b build) findRustc(ctx context.Context) (rustc, target string, err error) {
	compilers := installed("rustc")
	if len(compilers) == 0 {
		return "", "", notInstalled("Rust", "install it with rustup, and run: rustup target add wasm32-wasip1")
	}
	for _, rustc := range compilers {
		for _, target := range wasiTargets {
			dir, err := b.run(ctx, []string{rustc, "--print=target-libdir", "--target=" + target})
			entries, _ := os.ReadDir(dir)
			if err == nil && slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), "libstd-") }) {
				return rustc, target, nil
			}
		}
	}
	return "", "", &MissingError{
		compilers[0] + " has no WebAssembly target",
		"run: rustup target add wasm32-wasip1 (for Debian's rustc, install libstd-rust-dev-wasm32)",
	}
}

// findCargo prefers the cargo that came with rustc.
func findCargo(rustc string) (string, error) {
	for _, cargo := range slices.Insert(installed("cargo"), 0, filepath.Join(filepath.Dir(rustc), "cargo")) {
		if exists(cargo) {
			return cargo, nil
		}
	}
	return "", notInstalled("cargo", "install it")
}
