package shuffle

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/motley/motley/internal/arena"
	"github.com/motley/motley/internal/record"
)

// A shuffle file is a directory, then chunks of records in the order in which
// they filled, then each partition's index: the extents of its chunks.
//
// The directory has one slot for each partition. A slot holds the format's
// version, the extent of the partition's index and a checksum of both, so that
// one small read finds and checks a partition.
const (
	formatVersion = 1
	extentSize    = 16
	slotSize      = 4 + extentSize + 4

	maxChunkSize = 256 << 10
)

var le = binary.LittleEndian

func (e extent) appendTo(dst []byte) []byte {
	return le.AppendUint32(le.AppendUint32(le.AppendUint64(dst, uint64(e.offset)), e.size), e.checksum)
}

func parseExtent(b []byte) extent {
	return extent{int64(le.Uint64(b)), le.Uint32(b[8:]), le.Uint32(b[12:])}
}

// A Writer is a sink that divides records among the partitions of one file.
type Writer struct {
	file        File
	out         *appender
	partitioner Partitioner
	partitions  []partition
	digest      uint64
}

type partition struct {
	pending record.Batch // of fixed capacity
	index   []byte
}

// NewWriter returns a Writer that buffers at most bufferBytes.
func NewWriter(f File, p Partitioner, mem *arena.Arena, bufferBytes int) *Writer {
	w := &Writer{
		file:        f,
		out:         newAppender(f, int64(p.count)*slotSize),
		partitioner: p,
		partitions:  make([]partition, p.count),
	}
	chunkSize := min(bufferBytes/p.count, maxChunkSize)
	buf := arena.Make[byte](mem, chunkSize*p.count)
	for i := range w.partitions {
		w.partitions[i].pending = buf[i*chunkSize:][:0:chunkSize]
	}
	return w
}

// Put adds the records of b to their partitions.
func (w *Writer) Put(b record.Batch) error {
	for r := range b.All() {
		p := &w.partitions[w.partitioner.partition(r.Key())]
		if len(r) <= cap(p.pending)-len(p.pending) {
			p.pending = append(p.pending, r...)
		} else if err := w.overflow(p, r); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) overflow(p *partition, r record.Record) error {
	if err := w.writeChunk(p, p.pending); err != nil {
		return err
	}
	p.pending = p.pending[:0]
	if len(r) > cap(p.pending) {
		return w.writeChunk(p, record.Batch(r))
	}
	p.pending = append(p.pending, r...)
	return nil
}

func (w *Writer) writeChunk(p *partition, chunk record.Batch) error {
	if len(chunk) == 0 {
		return nil
	}
	e, err := w.out.add(chunk)
	p.index = e.appendTo(p.index)
	return err
}

// Close completes the file.
func (w *Writer) Close() error {
	directory := make([]byte, 0, len(w.partitions)*slotSize)
	digest := xxh3.New()
	for i := range w.partitions {
		p := &w.partitions[i]
		if err := w.writeChunk(p, p.pending); err != nil {
			return err
		}
		index, err := w.out.add(p.index)
		if err != nil {
			return err
		}
		directory = index.appendTo(le.AppendUint32(directory, formatVersion))
		directory = le.AppendUint32(directory, crc32.Checksum(directory[i*slotSize:], castagnoli))
		_, _ = digest.Write(p.index) // a hash never fails
	}
	if err := w.out.Flush(); err != nil {
		return err
	}
	_, _ = digest.Write(directory)
	w.digest = digest.Sum64()
	_, err := w.file.WriteAt(directory, 0)
	return err
}

// Digest returns a hash of a closed file's contents.
func (w *Writer) Digest() uint64 { return w.digest }

// Size returns the length of a closed file.
func (w *Writer) Size() int64 { return w.out.end }

// A Reader is a source of one partition of a file. It keeps its buffers from
// one file to the next. The zero Reader is empty.
type Reader struct {
	chunkReader
	slot    [slotSize]byte
	extents []extent
}

// Open points r at a partition of f.
func (r *Reader) Open(f io.ReaderAt, partition int) error {
	r.file, r.chunks = f, nil
	slot := r.slot[:]
	if err := readFull(f, slot, int64(partition)*slotSize); err != nil {
		return err
	}
	if crc32.Checksum(slot[:slotSize-4], castagnoli) != le.Uint32(slot[slotSize-4:]) {
		return fmt.Errorf("%w: wrong checksum in the directory", ErrDamaged)
	}
	if version := le.Uint32(slot); version != formatVersion {
		return fmt.Errorf("shuffle file has format version %d, not %d", version, formatVersion)
	}
	var err error
	if r.buf, err = parseExtent(slot[4:]).read(f, r.buf); err != nil {
		return err
	}
	r.extents = r.extents[:0]
	for index := r.buf; len(index) >= extentSize; index = index[extentSize:] {
		r.extents = append(r.extents, parseExtent(index))
	}
	r.chunks = r.extents
	return nil
}
