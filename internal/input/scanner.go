package input

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/motley/motley/internal/record"
)

const (
	readSize = 256 << 10

	// minReadSize is how far a scanner first reads past the end of its piece.
	minReadSize = 4 << 10
)

// A scanner cuts text into lines that end in LF, CRLF or a lone CR.
type scanner struct {
	r     io.Reader
	limit int64 // lines that start here or later are not wanted

	buf    []byte
	offset int64 // of buf[0] in the text
	end    int   // where the last line ended
	at     int   // where the next line starts
	eof    bool

	// No LF lies in buf[at:lf] and no CR in buf[at:cr], so each byte is searched
	// only once for each, however rare one of them is.
	lf, cr int
}

func (s *scanner) reset(r io.Reader, offset, limit int64) {
	*s = scanner{r: r, limit: limit, buf: s.buf[:0], offset: offset}
}

// position returns the offset of the next line.
func (s *scanner) position() int64 { return s.offset + int64(s.at) }

// cut returns the next line if all of it, and of its end, is in the buffer.
func (s *scanner) cut() (line []byte, ok bool) {
	s.lf = s.search('\n', s.lf)
	if s.cr < s.lf {
		s.cr = s.search('\r', s.cr)
	}
	end := min(s.lf, s.cr)
	next := end + 1
	switch {
	case end == s.lf && end < len(s.buf):
	case next < len(s.buf): // a CR, and we can see what follows it
		if next == s.lf {
			next++
		}
	case s.eof && s.at < len(s.buf):
		next = len(s.buf)
	default:
		return nil, false
	}
	line, s.end, s.at = s.buf[s.at:end], end, next
	return line, true
}

func (s *scanner) search(c byte, from int) int {
	from = max(from, s.at)
	if i := bytes.IndexByte(s.buf[from:], c); i >= 0 {
		return from + i
	}
	return len(s.buf)
}

// next returns the next line, valid until the next call, or io.EOF.
func (s *scanner) next() ([]byte, error) {
	for s.position() < s.limit {
		start := s.at
		line, ok := s.cut()
		if len(line) > record.MaxSize || !ok && len(s.buf)-start > record.MaxSize+len("\r") {
			s.at = start
			return nil, record.ErrTooLong
		}
		if ok {
			return line, nil
		}
		if s.eof {
			break
		}
		if err := s.fill(); err != nil {
			return nil, err
		}
	}
	return nil, io.EOF
}

// ending returns the line end that followed the last line.
func (s *scanner) ending() []byte { return s.buf[s.end:s.at] }

// more is next for a line that belongs with the last one, wherever it starts.
func (s *scanner) more() ([]byte, error) {
	limit := s.limit
	s.limit = max(limit, s.position()+1)
	line, err := s.next()
	s.limit = limit
	return line, err
}

// skipLine passes the end of a line that belongs to an earlier piece, without
// keeping it and without following it beyond the limit.
func (s *scanner) skipLine() error {
	for s.position() < s.limit {
		if _, ok := s.cut(); ok || s.eof {
			break
		}
		s.at = max(s.at, len(s.buf)-len("\r"))
		if err := s.fill(); err != nil {
			return err
		}
	}
	return nil
}

// peek returns the unread text, at least n bytes of it unless it ends sooner.
func (s *scanner) peek(n int) ([]byte, error) {
	for len(s.buf)-s.at < n && !s.eof {
		if err := s.fill(); err != nil {
			return nil, err
		}
	}
	return s.buf[s.at:], nil
}

// fill drops the lines that have been read, and reads more.
func (s *scanner) fill() error {
	if s.at > 0 {
		s.buf = s.buf[:copy(s.buf, s.buf[s.at:])]
		s.offset += int64(s.at)
		s.lf, s.cr, s.at = s.lf-s.at, s.cr-s.at, 0
	}
	ahead := s.limit - s.offset - int64(len(s.buf))
	size := int(min(readSize, max(ahead, int64(len(s.buf)), minReadSize)))
	if cap(s.buf)-len(s.buf) < size {
		s.buf = slices.Grow(s.buf, size+min(len(s.buf), record.MaxSize-len(s.buf)+1))
	}
	n, err := s.r.Read(s.buf[len(s.buf) : len(s.buf)+size])
	s.buf = s.buf[:len(s.buf)+n]
	s.eof = errors.Is(err, io.EOF)
	return ignoreEOF(err)
}
