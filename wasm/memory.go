package wasm

import (
	"errors"
	"fmt"

	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sys/unix"
)

var errInitialMemory = errors.New("initial memory is over the limit")

// memory is a guest's linear memory. All that it may use is mapped once, so
// growing copies nothing and only touched pages cost anything.
type memory struct {
	mapping []byte
	refused bool // the guest has asked for more
}

func reserveMemory(size int64) (*memory, error) {
	mapping, err := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("reserve guest memory: %w", err)
	}
	return &memory{mapping: mapping}, nil
}

func (m *memory) Allocate(initial, _ uint64) experimental.LinearMemory {
	if m.Reallocate(initial) == nil {
		panic(errInitialMemory)
	}
	return m
}

func (m *memory) Reallocate(size uint64) []byte {
	if size > uint64(len(m.mapping)) {
		m.refused = true
		return nil
	}
	return m.mapping[:size:size]
}

// Free does nothing: wazero calls it as a guest exits, while still inside it.
func (m *memory) Free() {}

func (m *memory) release() {
	_ = unix.Munmap(m.mapping) // fails only for a range that is not mapped
}
