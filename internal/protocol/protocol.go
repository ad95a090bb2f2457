// Package protocol is the host's side of what SDK jobs speak over standard
// input and output. docs/protocol.md specifies it.
package protocol

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/motley/motley/internal/record"
)

// PhaseVariable names the environment variable that tells a job what to do.
const PhaseVariable = "MOTLEY_PHASE"

// A Phase is one thing that an SDK job can be asked to do.
type Phase string

// The phases.
const (
	Describe Phase = "describe"
	Map      Phase = "map"
	Combine  Phase = "combine"
	Reduce   Phase = "reduce"
)

const (
	magic      = "MOTLEY\x00"
	version    = 1
	headerSize = 8

	kindRecords  = 1
	kindCounters = 2
	kindEnd      = 3

	// sameKey stands for the key size of a record that repeats the last key.
	sameKey = 1<<32 - 1
)

var le = binary.LittleEndian

// Input returns the standard input that carries src to a job in phase. For a
// combine or reduce, src must be sorted.
func Input(phase Phase, src record.Source) io.Reader {
	body := func(dst []byte, b record.Batch) []byte { return append(dst, b...) }
	if phase == Combine || phase == Reduce {
		body = new(grouper).append
	}
	return record.NewReader(src, func(dst []byte, b record.Batch) []byte {
		dst = body(le.AppendUint64(dst, kindRecords), b)
		le.PutUint32(dst[4:], uint32(len(dst)-headerSize))
		return dst
	})
}

// A grouper leaves out repeated keys, so that the guest need not compare them.
type grouper struct {
	key     []byte
	started bool
}

func (g *grouper) append(dst []byte, b record.Batch) []byte {
	key := g.key
	for r := range b.All() {
		if g.started && bytes.Equal(r.Key(), key) {
			dst = append(le.AppendUint64(dst, sameKey|uint64(len(r.Rest()))<<32), r.Rest()...)
		} else {
			dst, key, g.started = append(dst, r...), r.Key(), true
		}
	}
	g.key = append(g.key[:0], key...)
	return dst
}
