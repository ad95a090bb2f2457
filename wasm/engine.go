package wasm

import (
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

// Compiles reports whether guests run as machine code here. If not, wazero interprets
// them, and has no call that says so: these are its conditions.
var Compiles = sync.OnceValue(func() bool {
	if runtime.GOARCH != "arm64" && (runtime.GOARCH != "amd64" || !cpu.X86.HasSSE41) {
		return false
	}
	page, err := unix.Mmap(-1, 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return false
	}
	defer unix.Munmap(page) //nolint:errcheck // it is one page, once
	return unix.Mprotect(page, unix.PROT_READ|unix.PROT_EXEC) == nil
})
