// Package journal is the manager's durable log, in a JetStream stream.
//
// An entry is synced before Append returns, and is later read whole or not at
// all. Each Resume begins a new epoch, and a journal of an older one can append
// nothing more.
package journal

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	streamName = "MOTLEY"
	subject    = "motley.journal"

	// appendTimeout is long, so that a slow sync is not taken for a failed one.
	appendTimeout = 5 * time.Minute
)

// An entry is one or more records. A record is the format's version, flags, the
// epoch, a part of the entry, and a CRC-32C of all that.
const (
	formatVersion = 1
	headerSize    = 1 + 1 + 8
	checksumSize  = 4
	maxPartSize   = 1 << 20

	firstPart = 1
	lastPart  = 2
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	le         = binary.LittleEndian
)

type record struct {
	flags byte
	epoch int64
	part  []byte
}

func (r record) encode() []byte {
	data := append(le.AppendUint64([]byte{formatVersion, r.flags}, uint64(r.epoch)), r.part...)
	return le.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

// A Position is the number of an entry's last record.
type Position uint64

// A Journal is not safe for concurrent use.
type Journal struct {
	js          jetstream.JetStream
	stream      jetstream.Stream
	first, last Position
	epoch       int64
}

// Open opens the journal on conn's server, or creates it.
func Open(ctx context.Context, conn *nats.Conn) (*Journal, error) {
	j := new(Journal)
	if err := j.open(ctx, conn); err != nil {
		return nil, fmt.Errorf("open the log: %w", err)
	}
	return j, nil
}

func (j *Journal) open(ctx context.Context, conn *nats.Conn) (err error) {
	if j.js, err = jetstream.New(conn, jetstream.WithDefaultTimeout(appendTimeout)); err != nil {
		return err
	}
	if j.stream, err = j.js.CreateStream(ctx, jetstream.StreamConfig{Name: streamName, Subjects: []string{subject}}); err != nil {
		return err
	}
	state := j.stream.CachedInfo().State
	j.first, j.last = Position(state.FirstSeq), Position(state.LastSeq)
	if j.last > 0 {
		r, err := j.read(ctx, j.last)
		if err != nil {
			return err
		}
		j.epoch = r.epoch
	}
	return nil
}

func (j *Journal) read(ctx context.Context, at Position) (record, error) {
	msg, err := j.stream.GetMsg(ctx, uint64(at))
	if err != nil {
		return record{}, fmt.Errorf("record %d: %w", at, err)
	}
	size := len(msg.Data) - checksumSize
	switch {
	case size < headerSize || crc32.Checksum(msg.Data[:size], castagnoli) != le.Uint32(msg.Data[size:]):
		return record{}, fmt.Errorf("record %d is damaged", at)
	case msg.Data[0] != formatVersion:
		return record{}, fmt.Errorf("record %d has format version %d, and this Motley reads version %d", at, msg.Data[0], formatVersion)
	}
	return record{msg.Data[1], int64(le.Uint64(msg.Data[2:])), msg.Data[headerSize:size]}, nil
}

// Resume gives apply each entry after a position, and then begins a new epoch,
// which it returns. It comes before any Append.
func (j *Journal) Resume(ctx context.Context, after Position, apply func(Position, []byte) error) (epoch int64, err error) {
	switch {
	case after > j.last:
		return 0, errors.New("the log has lost records that the catalog has applied")
	case after+1 < j.first:
		return 0, errors.New("the catalog is older than all that the log still holds")
	}
	var entry []byte
	for at := after + 1; at <= j.last; at++ {
		r, err := j.read(ctx, at)
		if r.flags&firstPart != 0 {
			entry = nil // which drops an entry that a crash cut short
		}
		if entry = append(entry, r.part...); err == nil && r.flags&lastPart != 0 && len(entry) > 0 {
			err = apply(at, entry)
		}
		if err != nil {
			return 0, fmt.Errorf("replay the log: %w", err)
		}
	}
	j.epoch++
	return j.epoch, j.write(ctx, record{firstPart | lastPart, j.epoch, nil})
}

// Append adds an entry that is not empty. After an error, it may or may not be there.
func (j *Journal) Append(ctx context.Context, entry []byte) (Position, error) {
	parts := slices.Collect(slices.Chunk(entry, maxPartSize))
	for i, part := range parts {
		r := record{0, j.epoch, part}
		if i == 0 {
			r.flags |= firstPart
		}
		if i == len(parts)-1 {
			r.flags |= lastPart
		}
		if err := j.write(ctx, r); err != nil {
			return 0, err
		}
	}
	return j.last, nil
}

func (j *Journal) write(ctx context.Context, r record) error {
	ack, err := j.js.Publish(ctx, subject, r.encode(), jetstream.WithExpectLastSequence(uint64(j.last)))
	if err != nil {
		return fmt.Errorf("write to the log: %w", err)
	}
	j.last = Position(ack.Sequence)
	return nil
}

// Trim drops the records before a position, whose effects must be synced elsewhere.
func (j *Journal) Trim(ctx context.Context, before Position) error {
	return j.stream.Purge(ctx, jetstream.WithPurgeSequence(uint64(before)))
}
