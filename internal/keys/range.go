// Package keys orders and partitions records by parts of their keys, as sort(1) and
// Hadoop's key-field classes do.
package keys

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A Range is some of a key's fields. Fields and their characters count from 1, and 0
// stands for the last.
type Range struct {
	From, FromChar int
	To, ToChar     int
	Numeric        bool
	Reverse        bool
}

var rangeSyntax = regexp.MustCompile(`^([1-9]\d{0,5})(?:\.([1-9]\d{0,5}))?([nr]*)(?:,([1-9]\d{0,5})(?:\.(\d{1,6}))?([nr]*))?$`)

// ParseRanges reads what follows sort's -k, such as 2,2nr or 1.3,1.5.
func ParseRanges(texts []string) (ranges []Range, _ error) {
	for _, text := range texts {
		m := rangeSyntax.FindStringSubmatch(text)
		if m == nil {
			return nil, fmt.Errorf("%.50q is not a range of fields such as 1,1 or 2,3nr", text)
		}
		number := func(i int) int {
			n, _ := strconv.Atoi(m[i]) // 0 if it is absent
			return n
		}
		flags := m[3] + m[6]
		ranges = append(ranges, Range{number(1), max(number(2), 1), number(4), number(5), strings.Contains(flags, "n"), strings.Contains(flags, "r")})
	}
	return ranges, nil
}

// of returns the part of key that r covers.
func (r Range) of(key, separator []byte) []byte {
	start, _, found := field(key, separator, r.From)
	if !found {
		return nil
	}
	end := len(key)
	if first, last, found := field(key, separator, r.To); found && r.ToChar > 0 {
		end = min(first+r.ToChar, end)
	} else if found {
		end = last
	}
	return key[min(start+r.FromChar-1, end):end]
}

func field(key, separator []byte, n int) (start, end int, found bool) {
	for ; n > 0; n-- {
		i := bytes.Index(key[start:], separator)
		switch {
		case i < 0:
			return start, len(key), n == 1
		case n == 1:
			return start, start + i, true
		}
		start += i + len(separator)
	}
	return 0, 0, false
}
