// Package guesttest makes real WebAssembly modules for tests.
package guesttest

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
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

		table     = "\x70\x00"                                         // of functions; its size follows
		growTable = "\xd0\x70\x41\x80\x80\x80\x80\x07\xfc\x0f\x00\x1a" // by 1,879,048,192 entries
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

		"many-locals":   parts{export: "_start", locals: math.MaxUint32}.assemble(),
		"many-tables":   parts{export: "_start", tables: slices.Repeat([]string{table + number(1<<27)}, 100)}.assemble(),
		"growing-table": parts{export: "_start", tables: []string{table + number(0)}, code: growTable}.assemble(),
	}
}

func assemble(export string, pages uint64, code string) []byte {
	return parts{export: export, pages: pages, code: code}.assemble()
}

// parts are those of a module with a memory and one function, which it exports.
type parts struct {
	export, code  string
	pages, locals uint64
	tables        []string
}

func number(n uint64) string { return string(binary.AppendUvarint(nil, n)) }

func (p parts) assemble() []byte {
	sized := func(content string) string { return number(uint64(len(content))) + content }
	section := func(id byte, entries ...string) []byte {
		return append([]byte{id}, sized(number(uint64(len(entries)))+strings.Join(entries, ""))...)
	}
	return slices.Concat([]byte("\x00asm\x01\x00\x00\x00"),
		section(1, "\x60\x00\x00"), // the type func()
		section(3, "\x00"),
		section(4, p.tables...),
		section(5, "\x00"+number(p.pages)),
		section(7, sized(p.export)+"\x00\x00"),
		section(10, sized("\x01"+number(p.locals)+"\x7f"+p.code+"\x0b")))
}
