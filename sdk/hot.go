package sdk

import (
	"runtime"
	"unsafe"
)

// In WebAssembly from Go, every call and every branch is an indirect jump,
// and costs as much as a dozen plain instructions. The helpers here let the
// per-word paths do without most of them. They hold all of the SDK's unsafe
// code.

// inline calls f. The compiler inlines a function that only passes a closure
// to it, whatever the closure's size, and then the closure too.
func inline(f func()) { f() }

// canOverread reports whether n bytes may be loaded from the start of b,
// however short b is. WebAssembly memory ends only at the edge of a page.
func canOverread(b []byte, n uintptr) bool {
	if runtime.GOARCH != "wasm" {
		return uintptr(len(b)) >= n
	}
	const pageSize = 64 << 10
	// The 1 puts a nil slice at the end of a page.
	return (uintptr(unsafe.Pointer(unsafe.SliceData(b)))-1)%pageSize < pageSize-n
}

// slice is b[start:end:end] with no bounds check, for start < len(b).
func slice(b []byte, start, end int) []byte {
	s := struct {
		data     unsafe.Pointer
		len, cap int
	}{unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), start), end - start, end - start}
	return *(*[]byte)(unsafe.Pointer(&s))
}

// load returns the eight bytes at b[at], with no bounds check.
func load(b []byte, at int) uint64 {
	return *(*uint64)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), at))
}

// store sets the eight bytes at b[at], with no bounds check.
func store(b []byte, at int, x uint64) {
	*(*uint64)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), at)) = x
}
