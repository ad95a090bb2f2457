package wasm

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/experimental/sysfs"
	"github.com/tetratelabs/wazero/sys"
)

// A Guest is all that one run of a module may see and use.
type Guest struct {
	Args        []string // from the program's name on
	Env         []string // KEY=VALUE; of two with one key, the later counts
	Files       fs.FS    // its working folder, or nil
	MemoryBytes int64
	TempDir     string // in which it gets a folder as its /tmp, unless this is empty
	TempBytes   int64
	Seed        [32]byte

	Mounts  map[string]fs.FS      // more folders to read, by path
	Collect func(tmp fs.FS) error // if set, is shown /tmp once the guest has succeeded

	// An error from a stream, other than io.EOF, ends the guest at once.
	Stdin, Stdout, Stderr Transfer

	Sleep func(time.Duration)
}

// A Transfer is the Read or Write method of a stream.
type Transfer func([]byte) (int, error)

// Run runs a fresh instance of m to its end. It returns a stream's error as it
// is, and otherwise says how the guest failed.
func (m *Module) Run(ctx context.Context, g Guest) error {
	mem, err := reserveMemory(g.MemoryBytes)
	if err != nil {
		return err
	}
	defer mem.release()

	var cause error
	abort := aborter(&cause)
	// The first mount is a guest's working folder, even if it is empty.
	mounts := wazero.NewFSConfig().WithFSMount(cmp.Or[fs.FS](g.Files, embed.FS{}), "/")
	for path, files := range g.Mounts {
		mounts = mounts.WithFSMount(files, path)
	}
	var left fs.FS = embed.FS{}
	if g.TempDir != "" {
		temp, err := newTempFS(g.TempDir, g.TempBytes, abort)
		if err != nil {
			return err
		}
		defer temp.remove()
		mounts, left = mounts.(sysfs.FSConfig).WithSysFSMount(temp, "/tmp"), os.DirFS(temp.dir)
	}
	err = m.start(experimental.WithMemoryAllocator(ctx, mem), g.config(abort).WithFSConfig(mounts))
	switch {
	case cause != nil:
		return cause
	case err == nil && g.Collect != nil:
		return g.Collect(left)
	case err == nil:
		return nil
	case mem.refused:
		return fmt.Errorf("out of memory: it asked for more than its limit of %s (see --memory)", humanize.IBytes(uint64(g.MemoryBytes)))
	}
	if exit, ok := errors.AsType[*sys.ExitError](err); ok {
		return fmt.Errorf("exit status %d", exit.ExitCode())
	}
	return describeTrap(err)
}

func (m *Module) start(ctx context.Context, config wazero.ModuleConfig) (err error) {
	defer func() {
		// An allocator has no other way to refuse a module's initial memory.
		if r := recover(); r == errInitialMemory { //nolint:errorlint // it is not wrapped
			err = errInitialMemory
		} else if r != nil {
			panic(r)
		}
	}()
	instance, err := m.runtime.InstantiateModule(ctx, m.compiled, config)
	if err != nil {
		return err
	}
	return instance.Close(ctx)
}

func (g Guest) config(abort func(error)) wazero.ModuleConfig {
	config := wazero.NewModuleConfig().
		WithName(""). // lets a module's mapper and combiner run at once
		WithArgs(g.Args...).
		WithStdin(stream{g.Stdin, abort}).
		WithStdout(stream{g.Stdout, abort}).
		WithStderr(stream{g.Stderr, abort}).
		WithRandSource(rand.NewChaCha8(g.Seed)).
		WithSysWalltime().
		WithSysNanotime().
		WithNanosleep(func(ns int64) { g.Sleep(time.Duration(ns)) })
	for _, pair := range g.Env {
		key, value, _ := strings.Cut(pair, "=")
		config = config.WithEnv(key, value)
	}
	return config
}

// A stream ends the guest when it fails, since a guest may ignore an error.
type stream struct {
	transfer Transfer
	abort    func(error)
}

func (s stream) Read(p []byte) (int, error)  { return s.do(p) }
func (s stream) Write(p []byte) (int, error) { return s.do(p) }

func (s stream) do(p []byte) (int, error) {
	n, err := s.transfer(p)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		s.abort(err)
	}
	return n, err
}

// maxTraceLines is how much of a trap's stack trace is shown.
const maxTraceLines = 10

func describeTrap(err error) error {
	lines := strings.Split(err.Error(), "\n")
	_, cause, isTrap := strings.Cut(lines[0], "wasm error: ")
	switch {
	case strings.HasSuffix(lines[0], "stack overflow"):
		return errors.New("trap: stack overflow (recursion without end?)")
	case !isTrap:
		return fmt.Errorf("cannot be run: %w", err)
	}
	lines[0] = cause
	return fmt.Errorf("trap: %s", strings.Join(lines[:min(len(lines), maxTraceLines)], "\n"))
}
