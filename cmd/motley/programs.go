package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/toolchain"
	"github.com/motley/motley/wasm"
)

// A job runs on copies of its modules and side files, so that editing the
// originals cannot change it halfway.

// A program is the value of --map, --combine or --reduce.
type program struct {
	name string
	plan.Usage
}

// isBuiltin is also true of no program at all.
func (p program) isBuiltin() bool { return p.name == "" || builtin.Name(p.name).Known() }

func (p program) outline() plan.Program {
	if p.isBuiltin() {
		return plan.Program{Builtin: builtin.Name(p.name), Usage: p.Usage}
	}
	return plan.Program{Module: plan.Module{Name: p.name}, Usage: p.Usage}
}

// load completes the outline of a program.
func (h *home) load(ctx context.Context, p *plan.Program) (err error) {
	name := p.Module.Name
	if p.IsGuest() {
		p.Module, err = h.loadModule(ctx, name)
	}
	return explainBuiltins(name, err)
}

func explainBuiltins(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(name, "./") {
		return fmt.Errorf("%w, and not one of the built-ins (mappers: %s; reducers: %s)", err, builtin.Mappers, builtin.Reducers)
	}
	return err
}

// loadModule reads a .wasm file, or builds a folder.
func (h *home) loadModule(ctx context.Context, name string) (plan.Module, error) {
	binary, err := readModule(ctx, name, filepath.Join(h.cacheDir, "builds"))
	if err == nil {
		err = wasm.CheckHeader(binary)
	}
	if err != nil {
		return plan.Module{}, fmt.Errorf("%s: %w", name, err)
	}
	m := plan.Module{Name: name, Digest: fmt.Sprintf("%x", sha256.Sum256(binary))}
	m.Path = filepath.Join(h.scratch.Path, m.Digest+".wasm")
	return m, os.WriteFile(m.Path, binary, 0o600)
}

func readModule(ctx context.Context, name, buildsDir string) ([]byte, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, errors.Unwrap(err) // the caller gives the name
	case info.IsDir():
		return toolchain.Build(ctx, name, buildsDir)
	case slices.Contains([]string{".go", ".rs", ".c", ".cpp", ".zig", ".ts"}, filepath.Ext(name)):
		return nil, fmt.Errorf("name the folder to build, as %s/", filepath.Dir(name))
	case !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	case info.Size() > plan.MaxModuleBytes:
		return nil, fmt.Errorf("larger than a WebAssembly module may be (%s)", humanize.IBytes(plan.MaxModuleBytes))
	}
	return os.ReadFile(name)
}

// A sideFile is a file or folder that guests see by its last name, unless it has another.
type sideFile struct{ path, alias string }

// copySideFiles returns a folder that holds each of files, or "" if there are none.
func copySideFiles(files []sideFile, scratchDir string) (string, error) {
	if len(files) == 0 {
		return "", nil
	}
	dir := filepath.Join(scratchDir, "files")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	for _, f := range files {
		if err := copySideFile(f.path, f.alias, dir); err != nil {
			return "", fmt.Errorf("--file %s: %w", f.path, err)
		}
	}
	return dir, nil
}

func copySideFile(path, alias, dir string) error {
	info, err := os.Stat(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	abs, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	target := filepath.Join(dir, cmp.Or(alias, filepath.Base(abs)))
	switch _, err := os.Lstat(target); {
	case err == nil:
		return fmt.Errorf("another side file is also called %s", filepath.Base(target))
	case info.IsDir() && strings.HasPrefix(dir, abs+"/"):
		return errors.New("it holds the scratch folder; move that with --scratch")
	case info.IsDir():
		return os.CopyFS(target, os.DirFS(path))
	case !info.Mode().IsRegular():
		return errors.New("not a regular file")
	}
	return copyFile(path, target)
}

func copyFile(from, to string) error {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Close())
}
