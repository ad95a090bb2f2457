package input

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/motley/motley/internal/record"
)

// plainLines yields each line as a row of one field.
type plainLines struct {
	scanner *scanner
	fields  [1][]byte
}

func (l *plainLines) next() (fields [][]byte, offset int64, err error) {
	offset = l.scanner.position()
	l.fields[0], err = l.scanner.next()
	return l.fields[:], offset, err
}

// A wholeFile is one row.
type wholeFile struct {
	text *text
	read bool
}

func (w *wholeFile) next() (fields [][]byte, _ int64, _ error) {
	if w.read {
		return nil, 0, io.EOF
	}
	t := w.text
	t.limit, w.read = record.MaxSize, true
	content, err := t.peek(record.MaxSize + 1)
	if err == nil && len(content) > record.MaxSize {
		err = record.ErrTooLong
	}
	t.at += len(content)
	all := [][]byte{[]byte(t.Name), content}
	if t.format.Columns == nil {
		return all, 0, err
	}
	for _, column := range t.format.Columns {
		fields = append(fields, all[slices.Index(wholeColumns, column)])
	}
	return fields, 0, err
}

var escapes = [256]byte{'\t': 't', '\n': 'n', '\r': 'r', '\\': '\\'}

// appendTSV appends fields with tabs between them, and escapes whatever would end one.
func appendTSV(dst []byte, fields [][]byte) []byte {
	for n, field := range fields {
		if n > 0 {
			dst = append(dst, '\t')
		}
		from := 0
		for i, c := range field {
			if escape := escapes[c]; escape != 0 {
				dst, from = append(append(dst, field[from:i]...), '\\', escape), i+1
			}
		}
		dst = append(dst, field[from:]...)
	}
	return dst
}

var errNotUTF8 = errors.New("the text is not UTF-8; name its encoding, as in --encoding windows-1252")

// badRow describes a malformed row.
func badRow(text []byte, cause error) error {
	if !utf8.Valid(text) {
		cause = errNotUTF8
	}
	return malformed{fmt.Errorf("%w: %.200q", cause, text)}
}
