package input

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A table yields the wanted columns of the rows in a piece of a CSV file.
type table struct {
	csvParser
	header header
	picks  []int // the place in a row of each wanted column
	picked [][]byte
}

// openTable reads the file's header, and then stands at the piece's first row.
func openTable(t *text, allColumns bool) (*table, error) {
	tb, err := surveyTable(t)
	if err != nil {
		return nil, err
	}
	if tb.picks, err = tb.header.pick(t.format.Columns, allColumns); err != nil {
		return nil, err
	}
	if tb.picked = make([][]byte, len(tb.picks)); allColumns || t.format.Columns == nil {
		tb.header.width = len(tb.header.names) // or a value under no name would be lost
	}
	for open := t.InQuotes; open; {
		line, err := t.next()
		if err != nil {
			return tb, ignoreEOF(err)
		}
		open = tb.endsOpen(line, true)
	}
	return tb, nil
}

// surveyTable reads the file's header, and then stands at the piece's first line.
func surveyTable(t *text) (*table, error) {
	if err := t.seek(0); err != nil {
		return nil, err
	}
	h, err := findHeader(&t.scanner, t.format)
	if err == nil && t.Start > 0 {
		err = t.seek(t.Start)
	}
	return &table{csvParser: csvParser{dialect: h.dialect, scanner: &t.scanner}, header: h}, err
}

func (t *table) next() ([][]byte, int64, error) {
	for {
		offset, err := t.read()
		if err != nil {
			return nil, offset, err
		}
		h, filled := &t.header, used(t.fields)
		switch {
		case offset < h.end || filled == 0:
			continue
		case len(h.names) > 1 && bytes.Equal(t.text, h.text): // as where files were joined
			continue
		case t.stray:
			return nil, offset, badRow(t.text, errors.New("there is more after a closing quote (if quotes are plain text here, give --no-quotes)"))
		case len(t.fields) < len(h.names) || filled > h.width:
			return nil, offset, badRow(t.text, fmt.Errorf("the file has %d columns, but this row has %d", len(h.names), len(t.fields)))
		case !utf8.Valid(t.text):
			return nil, offset, badRow(t.text, errNotUTF8)
		}
		for i, place := range t.picks {
			t.picked[i] = t.fields[place]
		}
		return t.picked, offset, nil
	}
}

// pick finds the place of each wanted column, or of all.
func (h header) pick(wanted []string, noOthers bool) (places []int, _ error) {
	if wanted == nil || h.names == nil || noOthers && slices.Equal(wanted, h.names) {
		for i := range h.names {
			places = append(places, i)
		}
		return places, nil
	}
	for _, name := range wanted {
		switch found := find(h.names, name); len(found) {
		case 0:
			return nil, h.lacks(name)
		case 1:
			places = append(places, found[0])
		default:
			return nil, fmt.Errorf("columns %d and %d are both called %q", found[0]+1, found[1]+1, name)
		}
	}
	if noOthers && len(h.names) != len(wanted) {
		return nil, fmt.Errorf("it has the columns %s, and the first file has %s; choose some with --columns", quoteAll(h.names), quoteAll(wanted))
	}
	return places, nil
}

func (h header) lacks(name string) error {
	err := fmt.Errorf("there is no column %q, only %s", name, quoteAll(h.names))
	switch {
	case !utf8.Valid(h.text):
		return errNotUTF8
	case bytes.HasPrefix(h.text, []byte("{")):
		return fmt.Errorf("%w; for JSON, give --format jsonl", err)
	case h.text != nil && strings.Trim(name, "0123456789") == "":
		return fmt.Errorf("%w; if the file has no header, give --no-header", err)
	}
	return err
}

// find returns the places of a name. Letter case counts only if it tells two apart.
func find(names []string, name string) []int {
	var exact, alike []int
	for i, other := range names {
		if other == name {
			exact = append(exact, i)
		} else if strings.EqualFold(other, name) {
			alike = append(alike, i)
		}
	}
	if exact != nil {
		return exact
	}
	return alike
}

func quoteAll(names []string) string {
	const most = 30
	text := fmt.Sprintf("%.50q", names[:min(len(names), most)])
	if text = text[1 : len(text)-1]; len(names) > most {
		text += " ..."
	}
	return text
}
