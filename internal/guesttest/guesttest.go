// Package guesttest makes real WebAssembly modules for tests.
package guesttest

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

const module = "github.com/motley/motley/"

// The guests that were written for tests. Each says what it can do.
const (
	Filter   = "internal/guesttest/testdata/filter"
	Job      = "internal/guesttest/testdata/job"
	Operator = "internal/guesttest/testdata/operator"
)

// Build builds a main package of this repository.
func Build(ctx context.Context, pkg string) ([]byte, error) { return build(ctx, pkg, "build") }

// BuildTests builds the tests of a package of this repository.
func BuildTests(ctx context.Context, pkg string) ([]byte, error) {
	return build(ctx, pkg, "test", "-c")
}

func build(ctx context.Context, pkg string, command ...string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "guest")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "guest.wasm")
	cmd := exec.CommandContext(ctx, "go", append(command, "-buildvcs=false", "-o", path, module+pkg)...)
	cmd.Env = append(cmd.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	if messages, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build %s: %w\n%s", pkg, err, messages)
	}
	return os.ReadFile(path)
}

// Faulty returns modules that each have one fault, by its name.
func Faulty() map[string][]byte {
	const (
		unreachable = "\x00"
		callItself  = "\x10\x00"
		loopForEver = "\x03\x40\x0c\x00\x0b"
	)
	return map[string][]byte{
		"text":       []byte("#!/bin/sh\n"),
		"component":  []byte("\x00asm\x0d\x00\x01\x00"),
		"cut":        assemble("_start", 1, "")[:20],
		"library":    assemble("add", 1, ""),
		"trap":       assemble("_start", 1, unreachable),
		"recursion":  assemble("_start", 1, callItself),
		"spin":       assemble("_start", 1, loopForEver),
		"big-memory": assemble("_start", 30_000, ""),
	}
}

// assemble returns a module with a memory and one function, which it exports.
func assemble(export string, pages uint64, code string) []byte {
	sized := func(content string) string { return string(binary.AppendUvarint(nil, uint64(len(content)))) + content }
	single := func(section byte, entry string) []byte { return append([]byte{section}, sized("\x01"+entry)...) }
	return slices.Concat([]byte("\x00asm\x01\x00\x00\x00"),
		single(1, "\x60\x00\x00"), // the type func()
		single(3, "\x00"),
		single(5, string(binary.AppendUvarint([]byte{0}, pages))),
		single(7, sized(export)+"\x00\x00"),
		single(10, sized("\x00"+code+"\x0b")))
}
