package input

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The header must be among the first rows of a file.
const headBytes, headRows = 1 << 20, 100

// A header is the row that names a file's columns. A file with no rows has no names.
type header struct {
	dialect
	names  []string
	text   []byte
	width  int   // with any blank names at its end
	titles int   // rows above it
	end    int64 // rows that start before this are not data
}

// A reading is what the start of a file is in one dialect.
type reading struct {
	dialect
	rows  []header // that are not blank
	width int      // the commonest
	fits  int      // rows of that width, if it is more than one
	named int      // the first row that has every wanted column, or -1
}

// separatorLine is how Excel lets a file name its separator.
var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([^"\r\n])"?[\r\n]`)

// findHeader looks ahead in s, which stands at the start of a file. It tries each
// separator, and takes the one under which the most rows are equally wide.
func findHeader(s *scanner, f Format) (header, error) {
	head, err := s.peek(headBytes + 1)
	if err != nil {
		return header{}, err
	}
	offset, separators := s.position(), map[Kind]string{TSV: "\t"}[f.Kind]
	if len(head) > headBytes { // how much more was read must make no difference
		head = head[:bytes.LastIndexAny(head[:headBytes], "\r\n")+1]
		if len(head) == 0 {
			return header{}, fmt.Errorf("the first row is longer than the limit of %d MiB", headBytes>>20)
		}
	}
	if m := separatorLine.FindSubmatch(head); m != nil {
		head, offset, separators = head[len(m[0]):], offset+int64(len(m[0])), string(m[1])
	}
	var readings []reading
	for _, separator := range []byte(cmp.Or(f.Separator, separators, ",;\t|")) {
		if readings != nil && bytes.IndexByte(head, separator) < 0 {
			continue
		}
		r := tryDialect(head, offset, dialect{separator, !f.NoQuotes, bytes.Contains(head, []byte{separator, ' '})}, f)
		if r.padded && !r.spaced() {
			r = tryDialect(head, offset, dialect{separator, !f.NoQuotes, false}, f)
		}
		readings = append(readings, r)
	}
	better := func(a, b reading) int { return cmp.Or(min(b.named, 0)-min(a.named, 0), b.fits-a.fits) }
	slices.SortStableFunc(readings, better)
	best := readings[0]
	rival := slices.IndexFunc(readings[1:], func(r reading) bool {
		return best.fits > 0 && better(best, r) == 0 || best.named < 0 && !best.startsWell() && r.startsWell()
	})
	switch {
	case len(best.rows) == 0:
		return header{dialect: best.dialect, end: offset}, nil
	case rival >= 0:
		return header{}, fmt.Errorf("either %q or %q could separate the fields; say which with --separator", best.separator, readings[1+rival].separator)
	case f.NoHeader:
		return best.numbered(offset), nil
	case best.named >= 0:
		return best.rows[best.named], nil
	}
	return best.header(f.Columns != nil)
}

func tryDialect(head []byte, offset int64, d dialect, f Format) reading {
	p := csvParser{dialect: d, scanner: &scanner{buf: head, offset: offset, limit: math.MaxInt64, eof: true}}
	r, widths := reading{dialect: d, named: -1}, map[int]int{}
	for len(r.rows) < headRows {
		if _, err := p.read(); err != nil {
			break // if it is a real fault, the task meets it too
		}
		row := header{dialect: d, text: bytes.Clone(p.text), width: len(p.fields), titles: len(r.rows), end: p.scanner.position()}
		for _, field := range p.fields[:used(p.fields)] {
			row.names = append(row.names, strings.TrimSpace(string(field)))
		}
		if row.names == nil {
			continue
		}
		if r.rows = append(r.rows, row); !p.stray {
			widths[row.width]++
		}
		if r.width == 0 || cmp.Or(widths[row.width]-widths[r.width], row.width-r.width) > 0 {
			r.width = row.width
		}
	}
	if r.width > 1 {
		r.fits = widths[r.width]
	}
	if f.Columns != nil && !f.NoHeader {
		r.named = r.findNamed(f.Columns)
	}
	return r
}

// findNamed looks no further than the first row that could be the header itself, since
// data may happen to have the same words.
func (r reading) findNamed(columns []string) int {
	widest := 0
	for _, row := range r.rows {
		if row.width == r.width {
			widest = max(widest, len(row.names))
		}
	}
	for i, row := range r.rows {
		if r.isTitle(row) {
			continue
		}
		if places := index(row.names); !slices.ContainsFunc(columns, func(name string) bool { return places.of(name) == nil }) {
			return i
		}
		if row.width == r.width && len(row.names) == widest {
			break
		}
	}
	return -1
}

// startsWell reports whether the very first row is as wide as most.
func (r reading) startsWell() bool { return 2*r.fits > len(r.rows) && r.rows[0].width == r.width }

// isTitle reports whether a row has one value, where others have more.
func (r reading) isTitle(row header) bool {
	return len(row.names) == 1 && r.width > 1 && slices.ContainsFunc(r.rows, func(other header) bool { return len(other.names) > 1 })
}

// spaced reports whether a space follows every separator in the first two full rows.
func (r reading) spaced() bool {
	rows := slices.DeleteFunc(slices.Clone(r.rows), func(row header) bool { return len(row.names) < 2 })
	return len(rows) > 0 && r.separator != ' ' && !slices.ContainsFunc(rows[:min(len(rows), 2)], func(row header) bool {
		return bytes.Count(row.text, []byte{r.separator, ' '}) < len(row.names)-1
	})
}

var number = regexp.MustCompile(`^[-+]?\d*[.,]?\d+$`)

// header takes the first row that is as wide as most, and is no title.
func (r reading) header(lacksWanted bool) (header, error) {
	i := max(slices.IndexFunc(r.rows, func(row header) bool { return row.width == r.width && !r.isTitle(row) }), 0)
	h := r.rows[i]
	doubtful := slices.IndexFunc(r.rows[:i], func(row header) bool { return len(row.names) > 1 && 2*len(row.names) > len(h.names) })
	if doubtful < 0 && slices.ContainsFunc(r.rows[i:], func(row header) bool { return row.width == h.width && len(row.names) > len(h.names) }) {
		doubtful = i
	}
	switch {
	case !utf8.Valid(h.text):
		return h, errNotUTF8
	case doubtful >= 0 && lacksWanted:
		return r.rows[doubtful], nil // to be shown with what it lacks
	case doubtful < 0 && !lacksWanted && slices.ContainsFunc(h.names, number.MatchString):
		return h, fmt.Errorf("the row %.200q could be the header or data; give --no-header, or name the columns to read with --columns", h.text)
	case doubtful >= 0:
		return h, fmt.Errorf("the row %.200q could be a title or the header; name the columns to read with --columns", r.rows[doubtful].text)
	}
	return h, nil
}

func (r reading) numbered(offset int64) header {
	h := header{dialect: r.dialect, width: r.width, end: offset}
	for i := range r.width {
		h.names = append(h.names, strconv.Itoa(i+1))
	}
	return h
}
