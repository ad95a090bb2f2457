// Package journal is the managers' durable log, in a JetStream stream.
//
// An entry is synced, by most of the managers, before Append returns, and is later
// read whole or not at all. Each Resume begins a new epoch, and a journal of an
// older one can append nothing more.
package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	streamName = "MOTLEY"
	subject    = "motley.journal"

	// The stream's metadata has its Origin under this key.
	originKey, originFormat = "origin", "%d %d"
)

var (
	// ErrInterrupted marks a failure that may pass, as when the managers elect another leader.
	ErrInterrupted = errors.New("the log is unavailable")

	// ErrUnwritable marks one that may pass once the disk has room, and the Store is opened again.
	ErrUnwritable = errors.New("the log cannot be written")

	// ErrDamaged marks one that will not pass.
	ErrDamaged = errors.New("the log is damaged")

	// ErrTrimmed reports that only a newer catalog can go on with the log.
	ErrTrimmed = errors.New("the catalog is older than all that the log still holds")
)

// A Position is the number of an entry's last record.
type Position uint64

// An Origin is where a journal goes on from an earlier one.
type Origin struct {
	Position Position
	Epoch    int64
}

// A Journal is not safe for concurrent use.
type Journal struct {
	store       *Store
	stream      jetstream.Stream
	origin      Origin
	first, last Position
	epoch       int64
}

// Open opens the journal. If there is none, it is created at origin, or with no origin
// has been lost.
func (s *Store) Open(ctx context.Context, origin *Origin) (*Journal, error) {
	stream, err := s.js.Stream(ctx, streamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) && origin != nil {
		stream, err = s.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: streamName, Subjects: []string{subject}, Replicas: s.replicas,
			Metadata: map[string]string{originKey: fmt.Sprintf(originFormat, origin.Position, origin.Epoch)},
		})
	}
	if err != nil {
		return nil, s.blame(err)
	}
	j, info := &Journal{store: s, stream: stream}, stream.CachedInfo()
	_, _ = fmt.Sscanf(info.Config.Metadata[originKey], originFormat, &j.origin.Position, &j.origin.Epoch) // the first release kept none
	j.first, j.last, j.epoch = j.origin.Position+Position(info.State.FirstSeq), j.origin.Position+Position(info.State.LastSeq), j.origin.Epoch
	return j, nil
}

// blame classifies a failure of JetStream. Among several stores, what one lacks may be on its way.
func (s *Store) blame(err error) error {
	if unwritable := cmp.Or(s.Err(), asFull(err)); unwritable != nil {
		return unwritable
	}
	if s.replicas == 1 && (errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrMsgNotFound) || errors.Is(err, errShort)) {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return fmt.Errorf("%w: %w", ErrInterrupted, err)
}

// asFull returns nil unless err tells of a full disk, which JetStream does only in words.
func asFull(err error) error {
	if strings.Contains(err.Error(), syscall.ENOSPC.Error()) {
		return fmt.Errorf("%w: %w", ErrUnwritable, err)
	}
	return nil
}

var errShort = errors.New("it lacks records that the catalog has applied")

func (j *Journal) sequence(at Position) uint64 { return uint64(at - j.origin.Position) }

func (j *Journal) read(ctx context.Context, at Position) (record, error) {
	msg, err := j.stream.GetMsg(ctx, j.sequence(at))
	if err != nil {
		return record{}, j.store.blame(fmt.Errorf("record %d: %w", at, err))
	}
	r, err := decode(msg.Data)
	if err != nil {
		return r, fmt.Errorf("%w: record %d: %w", ErrDamaged, at, err)
	}
	return r, nil
}

// Replay gives apply each entry after a position, up to where the journal ended when it was opened.
func (j *Journal) Replay(ctx context.Context, after Position, apply func(Position, []byte) error) error {
	switch {
	case after > j.last:
		return j.store.blame(errShort)
	case after+1 < j.first || after < j.origin.Position:
		return ErrTrimmed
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
			return err
		}
	}
	return nil
}

// Resume replays, and then begins a new epoch, which it returns. It comes before any
// Append, and fails if another has appended since the journal was opened.
func (j *Journal) Resume(ctx context.Context, after Position, apply func(Position, []byte) error) (epoch int64, err error) {
	if err := j.Replay(ctx, after, apply); err != nil {
		return 0, err
	}
	if j.last > j.origin.Position {
		r, err := j.read(ctx, j.last)
		if err != nil {
			return 0, err
		}
		j.epoch = r.epoch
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
	if _, err := j.store.js.Publish(ctx, subject, r.encode(), jetstream.WithExpectLastSequence(j.sequence(j.last))); err != nil {
		return j.store.blame(err)
	}
	j.last++
	return nil
}

// Trim drops the records before a position, whose effects must be synced elsewhere.
func (j *Journal) Trim(ctx context.Context, before Position) error {
	if before <= j.origin.Position+1 { // to JetStream, 0 means all
		return nil
	}
	if err := j.stream.Purge(ctx, jetstream.WithPurgeSequence(j.sequence(before))); err != nil {
		return j.store.blame(err)
	}
	return nil
}
