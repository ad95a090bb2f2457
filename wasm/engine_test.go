package wasm

import (
	"path/filepath"
	"testing"

	"github.com/motley/motley/internal/guesttest"
)

// Only wazero's compiler leaves machine code in the cache, in a folder of its own.
func TestCompilesAgreesWithWazero(t *testing.T) {
	dir := t.TempDir()
	module, err := guesttest.Build(t.Context(), guesttest.Filter)
	if err == nil {
		err = Compile(t.Context(), module, dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	if code, _ := filepath.Glob(filepath.Join(dir, "*", "*")); Compiles() != (len(code) > 0) {
		t.Errorf("Compiles is %v, and the cache holds %v", Compiles(), code)
	}
}
