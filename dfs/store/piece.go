package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"sync"

	"github.com/motley/motley/internal/durable"
	"github.com/motley/motley/internal/layout"
)

// A piece's file holds the block as it is, then a CRC-32C of each chunk, then a
// footer: the block's size, the format's version, and a CRC-32C of the piece's
// ID and all that follows the block.
const (
	formatVersion = 1
	chunkSize     = 64 << 10
	footerSize    = 8 + 4 + 4

	// bufferSize is how much is read or written at once.
	bufferSize = 4 * chunkSize

	// writebackSize keeps the disk busy while the rest of a piece arrives.
	writebackSize = 32 * bufferSize
)

// ErrDamaged reports a piece that does not hold what was written to it.
var ErrDamaged = errors.New("the piece is damaged")

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	le         = binary.LittleEndian
	buffers    = sync.Pool{New: func() any { return new([bufferSize]byte) }}
)

func trailerSize(blockSize int64) int64 { return (blockSize+chunkSize-1)/chunkSize*4 + footerSize }

func seal(id layout.PieceID, trailer []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(id), castagnoli), castagnoli, trailer)
}

// writePiece returns the checksum of the whole block.
func writePiece(w durable.File, id layout.PieceID, block io.Reader, size int64) (checksum uint32, err error) {
	buf := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buf)
	var trailer []byte
	for left := size; left > 0; left -= bufferSize {
		data := buf[:min(left, bufferSize)]
		if _, err := io.ReadFull(block, data); err != nil {
			return 0, err
		}
		for at := 0; at < len(data); at += chunkSize {
			trailer = le.AppendUint32(trailer, crc32.Checksum(data[at:min(at+chunkSize, len(data))], castagnoli))
		}
		checksum = crc32.Update(checksum, castagnoli, data)
		if _, err := w.Write(data); err != nil {
			return 0, err
		}
		if (size-left+bufferSize)%writebackSize == 0 {
			startWriteback(w)
		}
	}
	trailer = le.AppendUint32(le.AppendUint64(trailer, uint64(size)), formatVersion)
	_, err = w.Write(le.AppendUint32(trailer, seal(id, trailer)))
	return checksum, err
}

// A pieceReader reads a range of a block, and gives out only bytes that it has checked.
type pieceReader struct {
	file      *os.File
	size      int64
	checksums []byte
	at, end   int64
	buf       *[bufferSize]byte
	unread    []byte
	onDamage  func()
}

// readTrailer reads the block's size and checksums.
func (r *pieceReader) readTrailer(id layout.PieceID) error {
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	tail := make([]byte, min(info.Size(), trailerSize(min(info.Size(), layout.MaxBlockSize))))
	if _, err := r.file.ReadAt(tail, info.Size()-int64(len(tail))); err != nil || len(tail) < footerSize {
		return r.damaged(err)
	}
	footer := tail[len(tail)-footerSize:]
	size := le.Uint64(footer)
	if r.size = int64(size); size > layout.MaxBlockSize || r.size+trailerSize(r.size) != info.Size() {
		return r.damaged(nil)
	}
	r.checksums = tail[int64(len(tail))-trailerSize(r.size) : len(tail)-4]
	if seal(id, r.checksums) != le.Uint32(footer[12:]) {
		return r.damaged(nil)
	}
	if version := le.Uint32(footer[8:]); version != formatVersion {
		return fmt.Errorf("the piece has format version %d, and this Motley reads version %d", version, formatVersion)
	}
	return nil
}

func (r *pieceReader) damaged(cause error) error {
	r.onDamage()
	if cause != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, cause)
	}
	return ErrDamaged
}

func (r *pieceReader) fill() error {
	if r.at == r.end {
		return io.EOF
	}
	if r.buf == nil {
		r.buf = buffers.Get().(*[bufferSize]byte)
	}
	start := r.at / chunkSize * chunkSize
	data := r.buf[:min(bufferSize, r.size-start, (r.end-start+chunkSize-1)/chunkSize*chunkSize)]
	if _, err := r.file.ReadAt(data, start); err != nil {
		return r.damaged(err)
	}
	for at := 0; at < len(data); at += chunkSize {
		if crc32.Checksum(data[at:min(at+chunkSize, len(data))], castagnoli) != le.Uint32(r.checksums[(start+int64(at))/chunkSize*4:]) {
			return r.damaged(nil)
		}
	}
	r.unread = data[r.at-start : min(int64(len(data)), r.end-start)]
	r.at += int64(len(r.unread))
	return nil
}

func (r *pieceReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if err := r.fill(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *pieceReader) Close() error {
	if r.buf != nil {
		buffers.Put(r.buf)
		r.buf, r.unread = nil, nil
	}
	return r.file.Close()
}
