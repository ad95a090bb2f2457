package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/motley/motley/internal/record"
)

// A Position tells how far a split has been read.
type Position struct {
	Piece      int   // the index of the piece that the last batch came from
	Start, End int64 // of that batch, in the file's text
	Done       int64 // stored bytes of the split
}

// Describe says where the batch at p lies in s, for an error message.
func (s Split) Describe(p Position) string {
	if p.Piece < 0 || p.Piece >= len(s) {
		return ""
	}
	where := fmt.Sprintf("%s, offset %d", s[p.Piece].Name, p.Start)
	if p.End > p.Start {
		where += fmt.Sprintf(" to %d", p.End)
	}
	if s[0].Name != s[p.Piece].Name {
		where += fmt.Sprintf(" (the task began with %s)", s[0].Name)
	}
	return where
}

// A Reader is a source of the lines of a split. No batch spans two pieces.
type Reader struct {
	split     Split
	open      Opener
	keyFields int

	piece   int
	handle  Handle            // of the current piece, if it is open
	raw     *io.SectionReader // its stored bytes, from where reading began
	scanner scanner
	batch   record.Batch
	closed  int64 // stored bytes in earlier pieces
	last    Position
	lines   int64
}

// NewReader returns a Reader whose records have their first keyFields fields as
// the key, or the whole line if that is 0.
func NewReader(split Split, open Opener, keyFields int) *Reader {
	return &Reader{split: split, open: open, keyFields: keyFields}
}

// Position tells where the last batch, or error, came from.
func (r *Reader) Position() Position { return r.last }

// Lines returns how many lines have been read.
func (r *Reader) Lines() int64 { return r.lines }

// Next returns the next lines.
func (r *Reader) Next() (record.Batch, error) {
	for r.piece < len(r.split) {
		piece := r.split[r.piece]
		if r.handle == nil {
			r.last = Position{r.piece, piece.Start, piece.Start, r.closed}
			if err := r.openPiece(piece); err != nil {
				return nil, r.fail(piece, err)
			}
		}
		start := r.scanner.position()
		if err := r.readBatch(); err != nil {
			r.last.Start, r.last.End = r.scanner.position(), 0
			if piece.compressed() && !errors.Is(err, record.ErrTooLong) {
				err = piece.damaged(err)
			}
			return nil, r.fail(piece, err)
		}
		size := r.split[r.piece : r.piece+1].Size()
		if len(r.batch) > 0 {
			read, _ := r.raw.Seek(0, io.SeekCurrent) // cannot fail
			r.last = Position{r.piece, start, r.scanner.position(), r.closed + min(read, size)}
			return r.batch, nil
		}
		if err := r.Close(); err != nil {
			return nil, err
		}
		r.piece, r.closed = r.piece+1, r.closed+size
		r.last.Done = r.closed
	}
	return nil, io.EOF
}

// fail prefers a change to the file over what it may have caused.
func (r *Reader) fail(piece Piece, err error) error {
	if changed := r.Close(); changed != nil {
		return changed
	}
	return inputError(piece.Name, err)
}

// Close closes the current file, and fails if it has changed.
func (r *Reader) Close() error {
	if r.handle == nil {
		return nil
	}
	err := r.handle.Close()
	if r.handle = nil; err != nil {
		return inputError(r.split[r.piece].Name, err)
	}
	return nil
}

func (r *Reader) readBatch() error {
	r.batch = r.batch[:0]
	// Stopping short leaves room for a last line, so that few batches are larger.
	for len(r.batch) < record.BatchSize-minReadSize {
		line, err := r.scanner.next()
		if err != nil {
			return ignoreEOF(err)
		}
		r.batch = r.batch.Append(line, len(record.FirstFields(line, r.keyFields)))
		r.lines++
	}
	return nil
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (r *Reader) openPiece(p Piece) (err error) {
	if r.handle, err = r.open(p); err != nil {
		return err
	}
	// The byte before a piece tells whether a line starts at its first.
	from, limit := max(p.Start-1, 0), p.End
	if p.Whole {
		limit = math.MaxInt64
	}
	r.raw = io.NewSectionReader(r.handle, from, p.Size-from)
	var text io.Reader = r.raw
	if p.compressed() {
		if text, err = p.decompress(r.raw); err != nil {
			return err
		}
	}
	r.scanner.reset(text, from, limit)
	if p.Start > 0 {
		return r.scanner.skipLine()
	}
	if err = r.honourMark(text, limit); err != nil && p.compressed() {
		return p.damaged(err)
	}
	return err
}

// honourMark drops a byte-order mark, and turns the rest into UTF-8.
func (r *Reader) honourMark(text io.Reader, limit int64) error {
	head, err := r.scanner.peek(maxMarkSize)
	if err != nil {
		return err
	}
	switch m := markOf(head); {
	case m.encoding != nil:
		text = io.MultiReader(bytes.NewReader(bytes.Clone(head[len(m.bytes):])), text)
		r.scanner.reset(m.encoding.NewDecoder().Reader(text), 0, limit)
	case m.bytes != "":
		// The first line is this piece's, even if the piece ends inside the mark.
		r.scanner.at = len(m.bytes)
		r.scanner.limit = max(limit, int64(len(m.bytes))+1)
	}
	return nil
}
