package builtin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/motley/motley/internal/keys"
	"github.com/motley/motley/internal/record"
)

const maxTop = 1_000_000

// parseTop reads top:N and top:N,FIELD.
func (r Name) parseTop() (n, field int, err error) {
	count, place, placed := strings.Cut(r.argument(), ",")
	if n, err = strconv.Atoi(count); err == nil && placed {
		field, err = strconv.Atoi(place)
	}
	if err != nil || n < 1 || n > maxTop || placed && field < 1 {
		return 0, 0, fmt.Errorf("%.50q is not top:N or top:N,FIELD, with N from 1 to %d", r, maxTop)
	}
	return n, field, nil
}

// A top keeps the records that have the largest numbers. Of equal ones it prefers the
// first in byte order, which does not depend on how the input was split.
type top struct {
	n, field int // field is one of the value's, or 0 for its last

	kept   []ranked // up to 2n
	full   bool     // the first n are sorted, and nothing after them is worse
	bytes  int
	number []byte
}

type ranked struct{ number, rest []byte }

func (a ranked) compare(b ranked) int {
	return cmp.Or(bytes.Compare(b.number, a.number), bytes.Compare(a.rest, b.rest))
}

const rankedSize = 64

func (r Name) newTop() *top {
	n, field, _ := r.parseTop() // the plan has checked it
	return &top{n: n, field: field}
}

var errNoRank = errors.New("the value's last field is not an integer or decimal (top:N,FIELD ranks by another)")

func (t *top) add(rec record.Record, _ *output) error {
	text := rec.Value()
	if t.field > 0 {
		if text = record.FirstFields(text, t.field); bytes.Count(text, tab) < t.field-1 {
			text = nil
		}
	}
	text = bytes.TrimSpace(text[bytes.LastIndexByte(text, '\t')+1:])
	if _, _, err := parseDecimal(text); errors.Is(err, errNotNumber) && t.field == 0 {
		return Top.badRecord(rec, errNoRank)
	} else if err != nil {
		return Top.badRecord(rec, err)
	}
	t.number = keys.AppendNumber(t.number[:0], text)
	if t.full && (ranked{t.number, rec.Rest()}).compare(t.kept[t.n-1]) >= 0 {
		return nil
	}
	both := slices.Concat(t.number, rec.Rest())
	t.kept, t.bytes = append(t.kept, ranked{both[:len(t.number)], both[len(t.number):]}), t.bytes+len(both)
	if len(t.kept) == 2*t.n {
		t.trim()
	}
	return nil
}

func (t *top) trim() {
	slices.SortFunc(t.kept, ranked.compare)
	if t.full = len(t.kept) >= t.n; t.full {
		for _, r := range t.kept[t.n:] {
			t.bytes -= len(r.number) + len(r.rest)
		}
		t.kept = slices.Delete(t.kept, t.n, len(t.kept))
	}
}

func (t *top) end(key []byte, out *output) {
	t.trim()
	for _, r := range t.kept {
		out.Batch = out.AppendParts(key, r.rest)
		out.flushIfFull()
	}
	t.kept, t.full, t.bytes = t.kept[:0], false, 0
}

func (t *top) size() int { return t.bytes + rankedSize*len(t.kept) }
