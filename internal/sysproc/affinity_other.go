//go:build !linux

package sysproc

import "errors"

// MayRunOn returns a test of whether a process may use a CPU.
func MayRunOn(int) func(cpu int) bool { return func(int) bool { return true } }

// Pin needs Linux.
func Pin(int) error { return errors.ErrUnsupported }
