package record

import (
	"errors"
	"io"
)

// A Source yields records.
type Source interface {
	// Next returns a batch that is not empty, valid until the next call, or
	// io.EOF after the last.
	Next() (Batch, error)
}

// A Sink takes records.
type Sink interface {
	// Put takes a batch, which it may not keep or change.
	Put(Batch) error

	// Close passes on whatever the sink still holds, and closes the sinks that
	// it feeds. It is not called after a failure.
	Close() error
}

// SourceFunc makes a Source of a function.
type SourceFunc func() (Batch, error)

// Next calls f.
func (f SourceFunc) Next() (Batch, error) { return f() }

// Batches returns a Source that yields each of batches.
func Batches(batches ...Batch) Source {
	return SourceFunc(func() (Batch, error) {
		for len(batches) > 0 {
			b := batches[0]
			if batches = batches[1:]; len(b) > 0 {
				return b, nil
			}
		}
		return nil, io.EOF
	})
}

// Each calls put with every batch of src.
func Each(src Source, put func(Batch) error) error {
	for {
		b, err := src.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := put(b); err != nil {
			return err
		}
	}
}

// NewReader returns the bytes that encode appends for each batch of src.
func NewReader(src Source, encode func(dst []byte, b Batch) []byte) io.Reader {
	return &reader{src: src, encode: encode}
}

type reader struct {
	src         Source
	encode      func([]byte, Batch) []byte
	buf, unread []byte
}

func (r *reader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		b, err := r.src.Next()
		if err != nil {
			return 0, err
		}
		r.buf = r.encode(r.buf[:0], b)
		r.unread = r.buf
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// Rewrite returns a sink that gives next whatever change appends for each record.
func Rewrite(next Sink, change func(Batch, Record) Batch) Sink {
	return &rewriter{Sink: next, change: change}
}

type rewriter struct {
	Sink
	change func(Batch, Record) Batch
	out    Batch
}

func (w *rewriter) Put(b Batch) error {
	w.out = w.out[:0]
	for r := range b.All() {
		w.out = w.change(w.out, r)
	}
	return w.Sink.Put(w.out)
}
