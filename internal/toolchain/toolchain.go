// Package toolchain builds a folder of source code into a WebAssembly module,
// with the compiler that the user has installed.
package toolchain

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/motley/motley/internal/scratch"
	"github.com/motley/motley/internal/sysproc"
)

// keptBuilds is how many folders' last builds the cache keeps.
const keptBuilds = 40

// Build returns the module built from the Go main package in dir. It keeps the
// last build of each folder in cacheDir, which lets go skip linking.
func Build(ctx context.Context, dir, cacheDir string) ([]byte, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	scratch.Trim(cacheDir, keptBuilds)
	buildDir := filepath.Join(cacheDir, fmt.Sprintf("%x", sha256.Sum256([]byte(dir))))
	if err := os.MkdirAll(buildDir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(buildDir, "lock"))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()

	module := filepath.Join(buildDir, "module.wasm")
	cmd := exec.CommandContext(ctx, "go", "build", "-buildmode=exe", "-buildvcs=false", "-trimpath", "-o", module, ".")
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	var messages bytes.Buffer
	cmd.Stderr = &messages
	switch err := sysproc.Run(cmd); {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("a folder is built with Go, which is not installed; install it, or name a .wasm file")
	case err != nil:
		return nil, fmt.Errorf("go build: %w\n%s", err, bytes.TrimSpace(messages.Bytes()))
	}
	return os.ReadFile(module)
}
