package protocol

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/motley/motley/internal/record"
)

// maxBatchSize lets a batch that is nearly full take the longest record.
const maxBatchSize = record.MaxSize + 1<<20

var (
	// ErrNotSDK reports output that does not start as an SDK job's does.
	ErrNotSDK = errors.New("not an SDK job, or it printed something before it started")

	errUnfinished = errors.New("exited before it had finished its work")
)

// A Decoder is the standard output of an SDK job. It trusts nothing in it.
type Decoder struct {
	// Records gets each checked batch, and the number of records in it.
	Records func(b record.Batch, count int) error
	// Counter gets each addition to a counter.
	Counter func(name string, n int64) error

	state   state
	kind    uint32
	size    int    // of the batch's records
	partial []byte // what has come of a header or batch that is not complete
}

type state uint8

const (
	inGreeting state = iota
	inHeader
	inBatch
	ended
)

// Write decodes p. A batch that arrives in one piece is not copied.
func (d *Decoder) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		want := headerSize
		if d.state == inBatch {
			want = d.size
		}
		n := min(want-len(d.partial), len(rest))
		unit := rest[:n]
		rest = rest[n:]
		if n < want {
			if d.partial = append(d.partial, unit...); len(d.partial) < want {
				break
			}
			unit, d.partial = d.partial, d.partial[:0]
		}
		if err := d.decode(unit); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// Close fails unless the job has said that its output is complete.
func (d *Decoder) Close() error {
	switch {
	case d.state == inGreeting:
		return ErrNotSDK
	case d.state != ended || len(d.partial) > 0:
		return errUnfinished
	}
	return nil
}

func (d *Decoder) decode(unit []byte) error {
	switch d.state {
	case inGreeting:
		d.state = inHeader
		return checkGreeting(unit)
	case inHeader:
		return d.decodeHeader(unit)
	case inBatch:
		d.state = inHeader
		return d.decodeBatch(unit)
	default:
		return errors.New("wrote more after the end of its output")
	}
}

func checkGreeting(greeting []byte) error {
	if !bytes.HasPrefix(greeting, []byte(magic)) {
		return ErrNotSDK
	}
	if v := greeting[len(magic)]; v != version {
		return fmt.Errorf("speaks version %d of the guest protocol, and this Motley speaks version %d", v, version)
	}
	return nil
}

func (d *Decoder) decodeHeader(header []byte) error {
	d.kind, d.size = le.Uint32(header), int(le.Uint32(header[4:]))
	switch {
	case d.kind == kindEnd:
		d.state = ended
	case d.kind != kindRecords && d.kind != kindCounters:
		return fmt.Errorf("wrote %q where a batch should start; an SDK job must not print to standard output", header)
	case d.size > maxBatchSize:
		return record.ErrTooLong
	case d.size > 0:
		d.state = inBatch
	}
	return nil
}

func (d *Decoder) decodeBatch(b record.Batch) error {
	count, err := b.Check()
	if err != nil {
		return err
	}
	if d.kind == kindRecords {
		return d.Records(b, count)
	}
	for r := range b.All() {
		n, err := strconv.ParseInt(string(r.Value()), 10, 64)
		if err != nil {
			return fmt.Errorf("malformed counter %.200q", r.Line())
		}
		if err := d.Counter(string(r.Key()), n); err != nil {
			return err
		}
	}
	return nil
}
