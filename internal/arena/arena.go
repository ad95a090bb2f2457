// Package arena provides a worker's large buffers. They lie outside Go's heap,
// so they cost memory only where they are touched, never double the heap's
// size, and are touched once for all of a worker's tasks.
package arena

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An Arena hands out pieces of one mapping.
type Arena struct {
	mem  []byte
	used int
}

// New reserves an arena of size bytes.
func New(size int) (*Arena, error) {
	mem, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("reserve %d bytes of memory: %w", size, err)
	}
	preferHugePages(mem)
	return &Arena{mem: mem}, nil
}

// Make returns n elements with any contents, valid until Reset. T must hold no
// pointers. What a full or nil arena cannot give comes from the heap.
func Make[T any](a *Arena, n int) []T {
	const cacheLine = 64
	var zero T
	size := (n*int(unsafe.Sizeof(zero)) + cacheLine - 1) &^ (cacheLine - 1)
	if a == nil || size == 0 || size > len(a.mem)-a.used {
		return make([]T, n)
	}
	start := unsafe.Pointer(&a.mem[a.used])
	a.used += size
	return unsafe.Slice((*T)(start), n)
}

// Reset takes back everything that Make has handed out.
func (a *Arena) Reset() { a.used = 0 }

// Close releases the arena's memory.
func (a *Arena) Close() error { return unix.Munmap(a.mem) }
