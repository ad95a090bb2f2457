package input

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

var errNotJSON = errors.New("not a line of valid JSON")

// jsonLines yields the wanted members of the object on each line or, if none are
// named, the line as it is.
type jsonLines struct {
	scanner *scanner
	columns []string

	counters map[string]int64
	missing  []string // the counter of each column

	line     int64 // counts from 1
	fields   [][]byte
	found    []bool
	unquoted []byte
	top      jsonObject
}

// A jsonObject has the columns that lie in one object, by what is left of their names.
type jsonObject struct {
	members []jsonMember
	decoder jx.Decoder
}

type jsonMember struct {
	name    string
	columns []int
	inner   *jsonObject
	line    int64 // the last that had it
}

func newJSONLines(s *scanner, columns []string, counters map[string]int64) *jsonLines {
	j := &jsonLines{scanner: s, columns: columns, counters: counters, fields: make([][]byte, max(len(columns), 1)), found: make([]bool, len(columns))}
	for i, name := range columns {
		j.top.add(name, i)
		j.missing = append(j.missing, "missing."+name)
	}
	return j
}

// add lets a.b stand for a member of that name, and for b within a.
func (o *jsonObject) add(path string, column int) {
	whole := o.member(path)
	whole.columns = append(whole.columns, column)
	if name, rest, nested := strings.Cut(path, "."); nested {
		m := o.member(name)
		if m.inner == nil {
			m.inner = new(jsonObject)
		}
		m.inner.add(rest, column)
	}
}

func (o *jsonObject) member(name string) *jsonMember {
	for i := range o.members {
		if o.members[i].name == name {
			return &o.members[i]
		}
	}
	o.members = append(o.members, jsonMember{name: name})
	return &o.members[len(o.members)-1]
}

func (j *jsonLines) next() ([][]byte, int64, error) {
	for {
		offset := j.scanner.position()
		line, err := j.scanner.next()
		switch {
		case err != nil:
			return nil, offset, err
		case len(bytes.TrimSpace(line)) > 0:
			return j.fields, offset, j.parse(line)
		}
	}
}

func (j *jsonLines) parse(line []byte) (err error) {
	clear(j.fields)
	clear(j.found)
	j.line, j.unquoted = j.line+1, j.unquoted[:0]
	d := &j.top.decoder
	switch d.ResetBytes(line); {
	case j.columns == nil:
		j.fields[0], err = line, d.Skip()
	case string(bytes.TrimSpace(line)) == "[": // no line of such a file is to be trusted
		return errors.New("this is one JSON array, and not JSON Lines; jq -c '.[]' converts it")
	case d.Next() != jx.Object:
		return badRow(line, errors.New("not a JSON object"))
	default:
		err = j.read(&j.top)
	}
	if err != nil || d.Skip() != io.EOF || !utf8.Valid(line) { //nolint:errorlint // a wrapped one is an unexpected end
		return badRow(line, errNotJSON)
	}
	for i, found := range j.found {
		if !found {
			j.counters[j.missing[i]]++
		}
	}
	return nil
}

func (j *jsonLines) read(o *jsonObject) error {
	return o.decoder.ObjBytes(func(d *jx.Decoder, name []byte) error {
		for i := range o.members {
			if m := &o.members[i]; m.name == string(name) {
				return j.take(d, m)
			}
		}
		return d.Skip()
	})
}

// take gives a string its text, null none, and any other value its JSON.
func (j *jsonLines) take(d *jx.Decoder, m *jsonMember) (err error) {
	if m.line == j.line {
		j.forget(m.inner) // of members with one name, only the last counts
	}
	m.line = j.line
	var value []byte
	switch kind := d.Next(); kind {
	case jx.String:
		start := len(j.unquoted)
		if j.unquoted, err = d.StrAppend(j.unquoted); err != nil {
			return err
		}
		value = j.unquoted[start:]
	case jx.Null:
		err = d.Null()
	default:
		if value, err = d.Raw(); err == nil && kind == jx.Object && m.inner != nil {
			m.inner.decoder.ResetBytes(value)
			err = j.read(m.inner)
		}
	}
	for _, i := range m.columns {
		j.fields[i], j.found[i] = value, true
	}
	return err
}

func (j *jsonLines) forget(o *jsonObject) {
	if o == nil {
		return
	}
	for _, m := range o.members { // every column below o is also one of its own, by a dotted name
		for _, i := range m.columns {
			j.fields[i], j.found[i] = nil, false
		}
	}
}
