package input

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/motley/motley/internal/record"
	"github.com/motley/motley/internal/tuple"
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

// Options say what a Reader makes of a file.
type Options struct {
	Format

	// AllColumns says that Columns are those of another file, so this one may have no more.
	AllColumns bool

	// With Fields, each field of a row is a record. Otherwise a row is a line of escaped
	// TSV, and a line's first KeyFields fields are its key, or all of it if that is 0.
	Fields    bool
	KeyFields int

	Limit int64 // of records, if it is not 0
}

// A Reader is a source of the records of a split. No batch spans two pieces.
type Reader struct {
	Options

	// Reject, if set, is told of a malformed record, and may let reading go on.
	Reject func(Position, error) error

	// Check, if set, says why the line that a row has become is malformed.
	Check func(line []byte) error

	// Omit, if set, says which records to leave out, by where they start. It is asked
	// about the offset -1 for a whole piece.
	Omit func(piece int, offset int64) bool

	// Singly makes each line or row a batch of its own.
	Singly bool

	// Counters counts what was passed over or absent, but is no fault.
	Counters map[string]int64

	split  Split
	open   Opener
	piece  int
	text   text
	rows   rows // of the current piece, unless it is read as lines
	batch  record.Batch
	line   []byte
	closed int64 // stored bytes in earlier pieces
	last   Position
	count  int64
}

// rows yields the fields of each row, valid until the next call, and where it starts.
// Reading can go on after a malformed error.
type rows interface {
	next() (fields [][]byte, offset int64, err error)
}

type malformed struct{ error }

// NewReader returns a Reader that stands at the start of split.
func NewReader(split Split, open Opener) *Reader {
	return &Reader{split: split, open: open, Counters: map[string]int64{}}
}

// Position tells where the last batch, or error, came from.
func (r *Reader) Position() Position { return r.last }

// Count returns how many lines or rows have been read.
func (r *Reader) Count() int64 { return r.count }

// Sources yields each Source that the split's files have. Until the next, the Reader
// reads only files of that one. An empty split has source 0.
func (r *Reader) Sources() iter.Seq[int] {
	return func(yield func(int) bool) {
		all := r.split
		for end := 0; end == 0 || end < len(all); {
			source := 0
			if len(all) > 0 {
				source = all[end].Source
			}
			for r.piece = end; end < len(all) && all[end].Source == source; {
				end++
			}
			if r.split = all[:end]; !yield(source) || end == 0 {
				return
			}
		}
	}
}

// Next returns the next records.
func (r *Reader) Next() (record.Batch, error) {
	for r.piece < len(r.split) && !r.enough() {
		if r.Omit == nil || !r.Omit(r.piece, -1) {
			if err := r.readBatch(); err != nil || len(r.batch) > 0 {
				return r.batch, err
			}
		}
		if err := r.NextPiece(); err != nil {
			return nil, err
		}
	}
	return nil, io.EOF
}

func (r *Reader) enough() bool { return r.Limit > 0 && r.count >= r.Limit }

// NextPiece leaves the current piece, as after an error.
func (r *Reader) NextPiece() error {
	err := r.Close()
	r.piece, r.closed = r.piece+1, r.closed+r.split[r.piece:r.piece+1].Size()
	r.last.Done = r.closed
	return err
}

// Close closes the current file, and fails if it has changed.
func (r *Reader) Close() error {
	t := &r.text
	if t.handle == nil {
		return nil
	}
	err := t.handle.Close()
	if t.handle = nil; err != nil {
		return inputError(t.Name, err)
	}
	return nil
}

// fail prefers a change to the file over what it may have caused.
func (r *Reader) fail(err error) error { return cmp.Or(r.Close(), err) }

func (r *Reader) openPiece() (err error) {
	t := &r.text
	t.Piece, t.format, t.readErr, r.rows = r.split[r.piece], r.Format, nil, nil
	r.last = Position{r.piece, t.Start, t.Start, r.closed}
	if t.handle, err = r.open(t.Piece); err != nil {
		t.handle = nil
		return r.fail(t.blame(err, true))
	}
	switch kind := r.kindOf(t.File); {
	case kind == Tuples && r.Columns != nil:
		r.rows, err = newPickedTuples(t)
	case kind == CSV:
		r.rows, err = openTable(t, r.AllColumns, r.Counters)
	case kind == JSONL:
		r.rows, err = newJSONLines(&t.scanner, r.Columns, r.Counters), t.seek(t.Start)
	case kind == Whole:
		r.rows, err = &wholeFile{text: t}, t.seek(0)
	default:
		err = t.seek(t.Start)
	}
	if err != nil {
		return r.fail(t.blame(err, true))
	}
	return nil
}

// readBatch leaves the batch empty at the end of the piece.
func (r *Reader) readBatch() (err error) {
	t := &r.text
	if t.handle == nil {
		if err := r.openPiece(); err != nil {
			return err
		}
	}
	r.batch = r.batch[:0]
	start := t.position()
	if r.rows == nil && r.Columns == nil && r.Omit == nil && !r.Singly && r.Limit == 0 {
		err = r.readLines()
	} else {
		start, err = r.readRows()
	}
	switch _, bad := errors.AsType[malformed](err); {
	case bad:
		return r.fail(inputError(t.Name, err))
	case ignoreEOF(err) != nil:
		r.last.Start, r.last.End = t.position(), 0
		return r.fail(t.blame(err, false))
	case len(r.batch) > 0:
		r.last = Position{r.piece, start, t.position(), r.closed + t.done()}
	}
	return nil
}

// fullBatch leaves room for a last record, so that few batches are larger.
const fullBatch = record.BatchSize - minReadSize

// readLines is readRows for the commonest case.
func (r *Reader) readLines() error {
	for len(r.batch) < fullBatch {
		line, err := r.text.next()
		if err != nil {
			return err
		}
		r.batch = r.batch.Append(line, len(record.FirstFields(line, r.KeyFields)))
		r.count++
	}
	return nil
}

func (r *Reader) readRows() (start int64, _ error) {
	source := r.rows
	if source == nil {
		source = &plainLines{scanner: &r.text.scanner}
	}
	for len(r.batch) < fullBatch && !r.enough() && (!r.Singly || len(r.batch) == 0) {
		fields, offset, err := source.next()
		if len(r.batch) == 0 {
			start = offset
		}
		if err == nil && (r.Omit == nil || !r.Omit(r.piece, offset)) {
			err = r.add(fields)
		}
		if _, bad := err.(malformed); bad { //nolint:errorlint // it is not wrapped
			r.last = Position{r.piece, offset, r.text.position(), r.last.Done}
			if r.Reject != nil {
				if err = r.Reject(r.last, err); err != nil {
					err = malformed{err}
				}
			}
		}
		if err != nil {
			return start, err
		}
	}
	return start, nil
}

func (r *Reader) add(fields [][]byte) error {
	if r.Fields {
		for _, field := range fields {
			r.batch = r.batch.Append(field, len(field))
		}
	} else {
		line := fields[0]
		if r.Columns != nil || r.rows != nil && r.Kind != JSONL {
			r.line = tuple.AppendLine(r.line[:0], fields)
			line = r.line
		}
		if len(line) > record.MaxSize {
			return malformed{record.ErrTooLong}
		}
		if r.Check != nil {
			if err := r.Check(line); err != nil {
				return malformed{err}
			}
		}
		r.batch = r.batch.Append(line, len(record.FirstFields(line, r.KeyFields)))
	}
	r.count++
	return nil
}
