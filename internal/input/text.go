package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
)

// A text is an open file, and a scanner of what its stored bytes stand for.
type text struct {
	Piece
	format Format
	handle Handle
	scanner

	raw     *io.SectionReader // the stored bytes, from where reading began
	readErr error             // from handle, which is not the file's fault
}

// ReadAt reads the stored bytes.
func (t *text) ReadAt(p []byte, offset int64) (int, error) {
	n, err := t.handle.ReadAt(p, offset)
	t.readErr = cmp.Or(t.readErr, ignoreEOF(err))
	return n, err
}

// seek points the scanner at the first line that starts at or after start.
func (t *text) seek(start int64) error {
	if t.format.Kind != Whole && slices.Contains(unreadable, t.extension()) {
		return fmt.Errorf("%s files cannot be read; unpack it, or compress it as .gz, .bz2 or .zst", t.extension())
	}
	// The byte before tells whether a line starts there.
	from, limit := max(start-1, 0), t.End
	if t.Whole {
		limit = math.MaxInt64
	}
	t.raw = io.NewSectionReader(t, from, t.Size-from)
	var r io.Reader = t.raw
	if t.compressed() {
		var err error
		if r, err = t.decompress(t.raw); err != nil {
			return err
		}
		r = damageReporter{r, t.File}
	}
	if t.reset(r, from, limit); start > 0 {
		return t.skipLine()
	}
	return t.decode()
}

// decode drops a byte-order mark, and turns the rest into UTF-8.
func (t *text) decode() error {
	head, err := t.peek(maxMarkSize)
	if err != nil || t.format.Kind == Tuples || t.format.Kind == Whole && t.format.Encoding == "" {
		return err
	}
	m := markOf(head)
	if m.bytes == "" {
		m.encoding, _ = t.format.encoding() // the plan has checked it
	}
	switch {
	case m.encoding != nil:
		rest := io.MultiReader(bytes.NewReader(bytes.Clone(head[len(m.bytes):])), t.r)
		t.reset(m.encoding.NewDecoder().Reader(rest), 0, t.limit)
	case m.bytes != "":
		// The first line is this piece's, even if the piece ends inside the mark.
		t.at, t.limit = len(m.bytes), max(t.limit, int64(len(m.bytes))+1)
	}
	return nil
}

// done returns how many of the piece's stored bytes have been read.
func (t *text) done() int64 {
	read, _ := t.raw.Seek(0, io.SeekCurrent) // cannot fail
	return min(read, Split{t.Piece}.Size())
}

// A BadFile is a fault of a file as a whole, which all of its pieces would meet.
type BadFile struct {
	File  string
	Cause error
}

func (e BadFile) Error() string { return inputError(e.File, e.Cause).Error() }

// blame names the file in an error, from opening it or else from reading on.
func (t *text) blame(err error, opening bool) error {
	switch {
	case t.readErr != nil:
		return inputError(t.Name, t.readErr)
	case t.handle == nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrNotExist):
	case opening || t.Whole || t.compressed():
		return BadFile{t.Name, errors.Unwrap(inputError(t.Name, err))}
	}
	return inputError(t.Name, err)
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
