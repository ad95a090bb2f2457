// Package wasm runs one WASI preview 1 command within limits.
//
// A guest sees its arguments, its environment, its standard streams, the real
// clocks, a seeded random stream, some read-only files and its own /tmp, and nothing else.
//
// Nothing here can stop a guest that spins: wazero's own cancellation makes
// guests five to ten times slower. Run guests in a process that can be killed.
package wasm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	wasi "github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/motley/motley/wasm/optimize"
)

// MaxMemoryBytes is the most memory that a guest may be given. Beyond it,
// wazero's amd64 compiler is not known to get addresses right.
const MaxMemoryBytes = 2 << 30

// A Module is a compiled program, from which any number of guests can be run.
type Module struct {
	runtime  wazero.Runtime
	compiled wazero.CompiledModule
}

// CheckHeader reports, from its first bytes, why a file cannot be a module.
func CheckHeader(binary []byte) error {
	switch {
	case !bytes.HasPrefix(binary, []byte("\x00asm")):
		return errors.New("not a WebAssembly module")
	case len(binary) >= 8 && binary[6] == 1:
		return errors.New("a WebAssembly component (wasip2), which Motley cannot run; build for wasip1 instead")
	}
	return nil
}

// Compile prepares binary to run, in the folder dir. Once it has returned, any process
// can [Load] that folder, wherever it is moved.
func Compile(ctx context.Context, binary []byte, dir string) error {
	if err := CheckHeader(binary); err != nil {
		return err
	}
	binary = optimize.Module(binary)
	m, err := compile(ctx, binary, dir)
	if err != nil {
		return err
	}
	return errors.Join(m.Close(ctx), storeBinary(dir, binary))
}

// Load reads what [Compile] left in dir. Anything damaged there is an error.
func Load(ctx context.Context, dir string) (*Module, error) {
	binary, err := loadBinary(dir)
	if err != nil {
		return nil, err
	}
	return compile(ctx, binary, dir)
}

// compile takes the machine code from dir if it is there, and else leaves it there.
func compile(ctx context.Context, binary []byte, dir string) (*Module, error) {
	cache, err := wazero.NewCompilationCacheWithDir(dir)
	if err != nil {
		return nil, fmt.Errorf("open the compile cache: %w", err)
	}
	m := &Module{runtime: wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithCompilationCache(cache))}
	if err := m.compile(ctx, binary); err != nil {
		return nil, errors.Join(err, m.Close(ctx))
	}
	return m, nil
}

func (m *Module) compile(ctx context.Context, binary []byte) (err error) {
	if _, err := wasi.Instantiate(ctx, m.runtime); err != nil {
		return fmt.Errorf("set up WASI: %w", err)
	}
	ctx = experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0))
	if m.compiled, err = m.runtime.CompileModule(ctx, binary); err != nil {
		return fmt.Errorf("cannot be compiled: %w", err)
	}
	for _, f := range m.compiled.ImportedFunctions() {
		if module, name, _ := f.Import(); module != wasi.ModuleName {
			return fmt.Errorf("imports %.100q from %.100q, but a guest has only WASI preview 1; build for wasip1", name, module)
		}
	}
	if _, ok := m.compiled.ExportedFunctions()["_start"]; !ok {
		return errors.New("has no _start function; build it as a program (a WASI command), not as a library")
	}
	return nil
}

// Close releases the module.
func (m *Module) Close(ctx context.Context) error { return m.runtime.Close(ctx) }
