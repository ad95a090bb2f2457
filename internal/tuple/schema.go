// Package tuple defines the typed relations of workflows. A tuple is one line of
// fields with tabs between them, in which tab, LF, CR and backslash are escaped.
package tuple

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Type says what a field may hold. An empty number or file is a missing value.
type Type string

// The types. String and Text differ only in what they tell a reader.
const (
	String  Type = "string"
	Text    Type = "text"
	Integer Type = "integer"
	Float   Type = "float"
	File    Type = "file"
)

// Types lists them.
var Types = []Type{String, Text, Integer, Float, File}

// Numeric reports whether t is a number's.
func (t Type) Numeric() bool { return t == Integer || t == Float }

// Same reports whether t and other have the same values.
func (t Type) Same(other Type) bool {
	return t == other || t == String && other == Text || t == Text && other == String
}

// Holds reports whether every value of other is one of t.
func (t Type) Holds(other Type) bool { return t.Same(other) || t == Float && other == Integer }

// A Field is one column of a relation.
type Field struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
}

// A Schema is the fields of a relation, in order.
type Schema []Field

func (s Schema) String() string {
	fields := make([]string, len(s))
	for i, f := range s {
		fields[i] = f.Name + ": " + string(f.Type)
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// Names returns the name of each field.
func (s Schema) Names() []string {
	names := make([]string, len(s))
	for i, f := range s {
		names[i] = f.Name
	}
	return names
}

// Index returns the place of a field, or -1.
func (s Schema) Index(name string) int {
	return slices.IndexFunc(s, func(f Field) bool { return f.Name == name })
}

// Places returns the place of each of some fields that s has.
func (s Schema) Places(names []string) []int {
	places := make([]int, len(names))
	for i, name := range names {
		places[i] = s.Index(name)
	}
	return places
}

// Pick returns some fields that s has.
func (s Schema) Pick(names []string) Schema {
	picked := make(Schema, len(names))
	for i, name := range names {
		picked[i] = s[s.Index(name)]
	}
	return picked
}

// Files returns the names of the fields of type File.
func (s Schema) Files() (names []string) {
	for _, f := range s {
		if f.Type == File {
			names = append(names, f.Name)
		}
	}
	return names
}

// Check says why fields are not a tuple of s. It trims the spaces round a number,
// and reports whether there were any.
func (s Schema) Check(fields [][]byte) (trimmed bool, _ error) {
	if len(fields) != len(s) {
		return false, fmt.Errorf("it has %d tab-separated fields, and should have the %d of %v", len(fields), len(s), s)
	}
	for i := range s {
		if t := s[i].Type; t.Numeric() && !t.isNumber(fields[i]) {
			if fields[i], trimmed = bytes.TrimSpace(fields[i]), true; !t.isNumber(fields[i]) {
				return false, fmt.Errorf("%s must be of type %s, and is %.50q", s[i].Name, t, fields[i])
			}
		}
	}
	return trimmed, nil
}

// isNumber parses only the few numbers that could be out of range.
func (t Type) isNumber(text []byte) bool {
	const safeDigits, safeFloatDigits = 18, 300
	digits, points := 0, 0
	for i, c := range text {
		switch {
		case '0' <= c && c <= '9':
			digits++
		case c == '.' && t == Float:
			points++
		case i == 0 && (c == '-' || c == '+'):
		case c|0x20 == 'e' && t == Float:
			_, err := strconv.ParseFloat(string(text), 64)
			return err == nil && bytes.IndexByte(text, '_') < 0 // which Go allows in an exponent
		default:
			return false
		}
	}
	if digits > safeDigits && t == Integer {
		_, err := strconv.ParseInt(string(text), 10, 64)
		return err == nil
	}
	if digits > safeFloatDigits {
		_, err := strconv.ParseFloat(string(text), 64)
		return err == nil
	}
	return len(text) == 0 || digits > 0 && points <= 1
}
