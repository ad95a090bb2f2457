package task

import (
	"io"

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
	if bounds, ok := a.Input(plan.Bounds); ok {
		var err error
		if partitioner, err = shuffle.ByRange(a.Work.Partitions, a.host.OpenShuffle(bounds.From, bounds.Partition)); err != nil {
			return err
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
	w := &textSink{file: f}
	err = produce(w)
	a.Stats.OutputBytes = w.size
	return err
}

// A textSink writes records to a file as lines.
type textSink struct {
	file io.Writer
	buf  []byte
	size int64
}

const textWriteSize = 256 << 10

func (w *textSink) Put(b record.Batch) error {
	w.buf = record.AppendText(w.buf, b)
	// Writes of whole, aligned blocks let the kernel use large pages.
	return w.write(len(w.buf) / textWriteSize * textWriteSize)
}

func (w *textSink) Close() error { return w.write(len(w.buf)) }

func (w *textSink) write(n int) error {
	if n == 0 {
		return nil
	}
	_, err := w.file.Write(w.buf[:n])
	w.size += int64(n)
	w.buf = w.buf[:copy(w.buf, w.buf[n:])]
	return err
}
