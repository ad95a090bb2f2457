package shuffle

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/motley/motley/internal/record"
)

// Between nodes, a partition is each of its batches after its size, and then a
// size of zero. TLS guards the bytes on the way.
const sizeSize = 4

// Send writes the partition that src yields.
func Send(w io.Writer, src record.Source) error {
	frame := func(b record.Batch) error {
		_, err := w.Write(le.AppendUint32(nil, uint32(len(b))))
		if err == nil {
			_, err = w.Write(b)
		}
		return err
	}
	if err := record.Each(src, frame); err != nil {
		return err
	}
	return frame(nil)
}

// A Receiver is a source of what Send wrote. After the end of one partition it
// goes on to the next.
type Receiver struct {
	r   *bufio.Reader
	buf []byte
}

// NewReceiver returns a Receiver that reads ahead in r.
func NewReceiver(r io.Reader) *Receiver { return &Receiver{r: bufio.NewReaderSize(r, maxChunkSize)} }

// Next returns the next batch of the partition.
func (r *Receiver) Next() (record.Batch, error) {
	if err := r.read(sizeSize); err != nil {
		return nil, err
	}
	switch size := int(le.Uint32(r.buf)); {
	case size == 0:
		return nil, io.EOF
	case size > record.HeaderSize+record.MaxSize:
		return nil, fmt.Errorf("%w: a batch of %d bytes", ErrDamaged, size)
	default:
		return r.readBatch(size)
	}
}

// readBatch checks the records' sizes, which only their sender has vouched for.
func (r *Receiver) readBatch(size int) (record.Batch, error) {
	if err := r.read(size); err != nil {
		return nil, err
	}
	if _, err := record.Batch(r.buf).Check(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return r.buf, nil
}

func (r *Receiver) read(size int) error {
	r.buf = slices.Grow(r.buf[:0], size)[:size]
	_, err := io.ReadFull(r.r, r.buf)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: cut short on the way", ErrDamaged)
	}
	return err
}
