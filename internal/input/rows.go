package input

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/motley/motley/internal/record"
	"github.com/motley/motley/internal/tuple"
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

// pickedTuples yields some fields of each tuple.
type pickedTuples struct {
	plainLines
	places      []int
	all, picked [][]byte
}

func newPickedTuples(t *text) (*pickedTuples, error) {
	places, err := header{names: t.format.Names}.pick(t.format.Columns, false)
	return &pickedTuples{plainLines: plainLines{scanner: &t.scanner}, places: places}, cmp.Or(err, t.seek(t.Start))
}

func (p *pickedTuples) next() (fields [][]byte, offset int64, err error) {
	if fields, offset, err = p.plainLines.next(); err != nil {
		return nil, offset, err
	}
	p.all, p.picked = tuple.Split(p.all, fields[0]), p.picked[:0]
	for _, place := range p.places {
		p.picked = append(p.picked, tuple.Unescape(p.all[place]))
	}
	return p.picked, offset, nil
}

var errNotUTF8 = errors.New("the text is not UTF-8; name its encoding, as in --encoding windows-1252")

// badRow describes a malformed row.
func badRow(text []byte, cause error) error {
	if !utf8.Valid(text) {
		cause = errNotUTF8
	}
	return malformed{fmt.Errorf("%w: %.200q", cause, text)}
}
