// Package shuffle moves records from the tasks of one stage to those of the
// next, in bounded memory.
//
// The writing side only partitions: a [Writer] makes one indexed file for each
// task. The reading side sorts: a [Sorter] takes a partition of each file in
// task order, and keeps that order among equal keys.
//
// Three keys are told apart. The group key is the record's key. The partition
// key is its first fields, or all of it. The sort key is the group key, and
// then the value if [Order] says so; it compares as bytes. Package keys turns other
// orders into that one.
package shuffle

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/motley/motley/internal/record"
)

// ErrDamaged reports a file that does not hold what was written to it.
var ErrDamaged = errors.New("damaged shuffle data")

// A File is a new, empty file that its writer may read back.
type File interface {
	io.ReaderAt
	io.WriterAt
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// An extent is a checksummed range of a file.
type extent struct {
	offset   int64
	size     uint32
	checksum uint32
}

// read reads e into buf, which it grows if need be.
func (e extent) read(f io.ReaderAt, buf []byte) ([]byte, error) {
	buf = slices.Grow(buf[:0], int(e.size))[:e.size]
	if err := readFull(f, buf, e.offset); err != nil {
		return nil, err
	}
	if crc32.Checksum(buf, castagnoli) != e.checksum {
		return nil, fmt.Errorf("%w: wrong checksum at offset %d", ErrDamaged, e.offset)
	}
	return buf, nil
}

func readFull(f io.ReaderAt, buf []byte, offset int64) error {
	n, err := f.ReadAt(buf, offset)
	switch {
	case n == len(buf):
		return nil
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%w: cut short at offset %d", ErrDamaged, offset+int64(n))
	}
	return err
}

// An appender adds extents to the end of a file.
type appender struct {
	*bufio.Writer
	end int64
}

func newAppender(f File, start int64) *appender {
	// Small extents are gathered, and large ones pass by the buffer.
	return &appender{bufio.NewWriterSize(io.NewOffsetWriter(f, start), 16<<10), start}
}

func (a *appender) add(data []byte) (extent, error) {
	e := extent{a.end, uint32(len(data)), crc32.Checksum(data, castagnoli)}
	a.end += int64(len(data))
	_, err := a.Write(data)
	return e, err
}

// A chunkReader yields extents that each hold one batch.
type chunkReader struct {
	file   io.ReaderAt
	chunks []extent
	buf    []byte
}

func (r *chunkReader) Next() (record.Batch, error) {
	if len(r.chunks) == 0 {
		return nil, io.EOF
	}
	var err error
	r.buf, err = r.chunks[0].read(r.file, r.buf)
	r.chunks = r.chunks[1:]
	return r.buf, err
}
