package sdk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// The guest protocol, which docs/protocol.md specifies. A batch is a header
// (kind, size) and records; a record is a header (key size, size) and a line.
const (
	greeting   = "MOTLEY\x00\x01"
	headerSize = 8

	kindRecords  = 1
	kindCounters = 2
	kindEnd      = 3

	// sameKey stands for the key size of a record that repeats the last key.
	sameKey = 1<<32 - 1
)

var le = binary.LittleEndian

// input reads batches from the host.
type input struct {
	r     io.Reader
	out   *Output
	buf   []byte
	batch []byte // the records not yet used
	err   error

	header [headerSize]byte
}

// fill reads the next batch, and reports whether there was one.
func (in *input) fill() bool {
	// Flushing first lets the host blame a bad record on the right input.
	in.out.flush()
	in.batch = nil
	if _, err := io.ReadFull(in.r, in.header[:]); err != nil {
		if !errors.Is(err, io.EOF) {
			in.err = fmt.Errorf("read input: %w", err)
		}
		return false
	}
	size := int(le.Uint32(in.header[4:]))
	if size > cap(in.buf) {
		in.buf = make([]byte, max(size, batchSize))
	}
	if _, err := io.ReadFull(in.r, in.buf[:size]); err != nil {
		in.err = fmt.Errorf("read input: %w", err)
		return false
	}
	in.batch = in.buf[:size]
	return true
}
