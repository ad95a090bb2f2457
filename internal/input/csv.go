package input

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/motley/motley/internal/record"
)

// A dialect is how one file writes CSV.
type dialect struct {
	separator byte
	quotes    bool
	padded    bool // spaces follow each separator
}

// A csvParser cuts lines into fields. As in a spreadsheet, a quote is special only
// at the start of a field.
//
// Package encoding/csv cannot start inside a quoted field, and changes the line ends in one.
type csvParser struct {
	dialect
	scanner *scanner

	text   []byte   // the last row
	fields [][]byte // of that
	stray  bool     // one of them had more after its closing quote
	joined []byte
}

// read reads the next row, and returns where it starts.
func (p *csvParser) read() (offset int64, err error) {
	offset = p.scanner.position()
	if p.text, err = p.scanner.next(); err != nil || !p.split(p.text) {
		return offset, err
	}
	p.joined = append(p.joined[:0], p.text...)
	for open := true; open; {
		p.joined = append(p.joined, p.scanner.ending()...)
		line, err := p.scanner.more()
		if errors.Is(err, io.EOF) || len(p.joined)+len(line) > record.MaxSize {
			return offset, fmt.Errorf("the row at offset %d opens a quote that is never closed; if quotes are plain text here, give --no-quotes", offset)
		} else if err != nil {
			return offset, err
		}
		p.joined, open = append(p.joined, line...), p.endsOpen(line, true)
	}
	p.text = p.joined
	p.split(p.text)
	return offset, nil
}

// endsOpen reports whether a line ends inside quotes, given whether it starts so. It
// looks only at the quotes.
func (p *csvParser) endsOpen(line []byte, open bool) bool {
	for at := 0; ; at++ {
		var next int
		if open {
			next, _ = closingQuote(line[at:])
		} else {
			next = bytes.IndexByte(line[at:], '"')
		}
		if next < 0 {
			return open
		}
		at += next
		open = !open && p.startsField(line[:at])
	}
}

// startsField reports whether a field starts after some text that ends outside quotes.
func (p *csvParser) startsField(before []byte) bool {
	if p.padded {
		before = bytes.TrimRight(before, " ")
	}
	return len(before) == 0 || before[len(before)-1] == p.separator
}

// split sets the fields, and reports whether the last one is still open.
func (p *csvParser) split(text []byte) (open bool) {
	fields := p.fields[:0]
	p.stray = false
	for more := true; more; {
		if p.padded {
			text = bytes.TrimLeft(text, " ")
		}
		var field, rest []byte
		if len(text) == 0 || text[0] != '"' || !p.quotes {
			field, text, more = p.cut(text)
			fields = append(fields, field)
			continue
		}
		end, doubled := closingQuote(text[1:])
		if end < 0 {
			return true
		}
		if field = text[1 : 1+end]; doubled {
			field = bytes.ReplaceAll(field, []byte(`""`), []byte(`"`))
		}
		rest, text, more = p.cut(text[end+len(`""`):])
		fields, p.stray = append(fields, field), p.stray || !blank(rest)
	}
	p.fields = fields
	return false
}

func (p *csvParser) cut(text []byte) (before, after []byte, found bool) {
	// Most fields are too short to repay a call of IndexByte.
	const ones, short = 0x0101010101010101, 16
	at := 0
	for ; at < short && at+8 <= len(text); at += 8 {
		x := binary.LittleEndian.Uint64(text[at:]) ^ uint64(p.separator)*ones
		if zeros := (x - ones) &^ x & (0x80 * ones); zeros != 0 {
			at += bits.TrailingZeros64(zeros) / 8
			return text[:at], text[at+1:], true
		}
	}
	if i := bytes.IndexByte(text[at:], p.separator); i >= 0 {
		return text[:at+i], text[at+i+1:], true
	}
	return text, nil, false
}

// closingQuote finds the first quote that is not doubled, or returns -1.
func closingQuote(text []byte) (at int, doubled bool) {
	for ; ; at, doubled = at+len(`""`), true {
		i := bytes.IndexByte(text[at:], '"')
		if i < 0 {
			return -1, doubled
		}
		if at += i; at+1 == len(text) || text[at+1] != '"' {
			return at, doubled
		}
	}
}

func blank(field []byte) bool { return len(field) == 0 || len(bytes.TrimSpace(field)) == 0 }

// used returns how many fields there are, without blank ones at the end.
func used(fields [][]byte) int {
	n := len(fields)
	for n > 0 && blank(fields[n-1]) {
		n--
	}
	return n
}
