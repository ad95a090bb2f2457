package input

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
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

	keepTotals bool
}

// openTable reads the file's header, and then stands at the piece's first row.
func openTable(t *text, allColumns bool, counters map[string]int64) (*table, error) {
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
	if t.Start == 0 && tb.header.titles > 0 {
		counters["rows above a header"] += int64(tb.header.titles)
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
	return &table{csvParser: csvParser{dialect: h.dialect, scanner: &t.scanner}, header: h, keepTotals: t.format.KeepTotals}, err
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
		case filled > 1 && filled == len(h.names) && t.repeatsHeader():
			continue
		case t.stray && bytes.ContainsAny(t.text, "\r\n"): // so it is not one bad row, but any number of good ones
			return nil, offset, fmt.Errorf("the row at offset %d opens a quote that is not rightly closed; if quotes are plain text here, give --no-quotes", offset)
		case t.stray:
			return nil, offset, badRow(t.text, errors.New("there is more after a closing quote (if quotes are plain text here, give --no-quotes)"))
		case len(t.fields) < len(h.names) || filled > h.width:
			return nil, offset, badRow(t.text, fmt.Errorf("the file has %d columns, but this row has %d", len(h.names), len(t.fields)))
		case !utf8.Valid(t.text):
			return nil, offset, badRow(t.text, errNotUTF8)
		case !t.keepTotals && filled > 1 && t.endsInTotals():
			return nil, offset, badRow(t.text, errors.New("the last row seems to hold totals; leave it out with --skip-bad-records 1, or give --keep-totals"))
		}
		for i, place := range t.picks {
			t.picked[i] = t.fields[place]
		}
		return t.picked, offset, nil
	}
}

// repeatsHeader reports whether the row is the header of a file that was joined to this one.
func (t *table) repeatsHeader() bool {
	names, last := t.header.names, len(t.header.names)-1
	if t.header.text == nil || len(t.fields[last]) < len(names[last]) || !strings.EqualFold(string(bytes.TrimSpace(t.fields[last])), names[last]) {
		return false
	}
	return slices.EqualFunc(t.fields[:last], names[:last], func(field []byte, name string) bool {
		return strings.EqualFold(string(bytes.Trim(field, "\ufeff\" ")), name)
	})
}

var totalsLabel = regexp.MustCompile(`(?i)^(grand )?totals?:?$`)

// endsInTotals reports whether the row is one that a spreadsheet adds, which would double a sum.
func (t *table) endsInTotals() bool {
	if label := t.fields[0]; len(label) == 0 || label[0]|0x20 != 't' && label[0]|0x20 != 'g' || len(label) > len("grand totals:") || !totalsLabel.Match(label) {
		return false
	}
	t.text = bytes.Clone(t.text) // since looking ahead may move it
	t.split(t.text)
	rest, err := t.scanner.peek(minReadSize)
	return err == nil && len(rest) < minReadSize && len(bytes.Trim(rest, " \r\n"+string(t.separator))) == 0
}

// pick finds the place of each wanted column, or of all.
func (h header) pick(wanted []string, noOthers bool) (places []int, _ error) {
	if wanted == nil || h.names == nil || noOthers && slices.Equal(wanted, h.names) {
		for i := range h.names {
			places = append(places, i)
		}
		return places, nil
	}
	all := index(h.names)
	for _, name := range wanted {
		switch found := all.of(name); len(found) {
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

// nameIndex has the places of names, as they are and in lower case.
type nameIndex struct{ exact, alike map[string][]int }

func index(names []string) nameIndex {
	x := nameIndex{map[string][]int{}, map[string][]int{}}
	for i, name := range names {
		x.exact[name], x.alike[strings.ToLower(name)] = append(x.exact[name], i), append(x.alike[strings.ToLower(name)], i)
	}
	return x
}

// of lets letter case count only if it tells two names apart.
func (x nameIndex) of(name string) []int {
	if places := x.exact[name]; places != nil {
		return places
	}
	return x.alike[strings.ToLower(name)]
}

func quoteAll(names []string) string {
	const most = 30
	text := fmt.Sprintf("%.50q", names[:min(len(names), most)])
	if text = text[1 : len(text)-1]; len(names) > most {
		text += " ..."
	}
	return text
}
