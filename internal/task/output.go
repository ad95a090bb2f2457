package task

import (
	"cmp"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/motley/motley/internal/digest"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/record"
	"github.com/motley/motley/internal/shuffle"
)

// withOutput gives produce the sink for the task's output, to fill and close.
func (a *attempt) withOutput(produce func(record.Sink) error) error {
	if a.Work.MakesPart() {
		return a.withText(produce)
	}
	partitioner := shuffle.ByHash(a.Work.Partitions, a.Work.PartitionFields)
	if hash := a.Work.HadoopHash; hash != nil {
		partitioner = shuffle.ByRemainder(a.Work.Partitions, hash.HadoopHash)
	}
	if bounds, ok := a.Input(plan.Bounds); ok {
		var err error
		if partitioner, err = shuffle.ByRange(a.Work.Partitions, a.host.OpenShuffle(bounds.From, bounds.Partition)); err != nil {
			return err
		}
		if order := a.Work.KeyOrder; !order.IsZero() {
			var encoded []byte
			partitioner.SortKey = func(key []byte) []byte {
				encoded = order.Append(encoded[:0], key)
				return encoded
			}
		}
	}
	return a.withShuffle(partitioner, produce)
}

func (a *attempt) withShuffle(partitioner shuffle.Partitioner, produce func(record.Sink) error) error {
	f, err := a.host.CreateShuffle()
	if err != nil {
		return err
	}
	w := shuffle.NewWriter(f, partitioner, a.mem, a.Settings.BufferBytes/4)
	err = produce(w)
	a.Digest, a.Stats.OutputBytes = w.Digest(), w.Size()
	return err
}

func (a *attempt) withText(produce func(record.Sink) error) error {
	f, err := a.host.CreatePart()
	if err != nil {
		return err
	}
	var sum digest.Hash
	if a.Work.Relation {
		f = io.MultiWriter(f, &sum)
		defer func() { a.Sum = sum.Digest() }()
	}
	file := &counter{Writer: f}
	w, err := compress(file, a.Work.Compression)
	if err == nil {
		err = produce(a.withNaming(&textSink{file: w, encode: record.AppendTextWith(a.Work.OutputSeparator)}))
	}
	a.Stats.OutputBytes = file.size
	return err
}

func compress(file *counter, c plan.Compression) (io.WriteCloser, error) {
	switch c {
	case "gzip":
		return gzip.NewWriter(file), nil
	case "zstd":
		return zstd.NewWriter(file, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	}
	return file, nil
}

// A counter counts what is written to a file that is not its to close.
type counter struct {
	io.Writer
	size int64
}

func (c *counter) Write(p []byte) (int, error) {
	c.size += int64(len(p))
	return c.Writer.Write(p)
}

func (*counter) Close() error { return nil }

// A textSink writes records to a file as lines.
type textSink struct {
	file   io.WriteCloser
	encode func([]byte, record.Batch) []byte
	buf    []byte
}

const textWriteSize = 256 << 10

func (w *textSink) Put(b record.Batch) error {
	w.buf = w.encode(w.buf, b)
	// Writes of whole, aligned blocks let the kernel use large pages.
	return w.write(len(w.buf) / textWriteSize * textWriteSize)
}

func (w *textSink) Close() error { return cmp.Or(w.write(len(w.buf)), w.file.Close()) }

func (w *textSink) write(n int) error {
	if n == 0 {
		return nil
	}
	_, err := w.file.Write(w.buf[:n])
	w.buf = w.buf[:copy(w.buf, w.buf[n:])]
	return err
}
