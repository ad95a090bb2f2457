package builtin

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"

	"github.com/motley/motley/internal/record"
)

// A Mapping is a built-in mapper with all that it is told.
type Mapping struct {
	Name
	Template  string // for Extract
	KeyFields int
	Count     func(name string, n int64)
}

// Columns returns those that r picks, if it is Fields.
func (r Name) Columns() (names []string) {
	if r.kind() == Fields {
		names = SplitNames(r.argument())
	}
	return names
}

// SplitNames splits a list at commas. A comma after a backslash is part of a name.
func SplitNames(list string) (names []string) {
	for name := range strings.SplitSeq(strings.ReplaceAll(list, `\,`, "\x00"), ",") {
		names = append(names, strings.ReplaceAll(strings.TrimSpace(name), "\x00", ","))
	}
	return names
}

// Check returns what is wrong with m.
func (m Mapping) Check() error {
	switch {
	case m.Template != "" && m.kind() != Extract:
		return errors.New("--template is for --map extract:RE")
	case m.Name == "":
		return nil
	case m.reduces() && !m.maps():
		return fmt.Errorf("%s is a reducer: use --reduce %[1]s", m.Name)
	case !m.maps():
		return fmt.Errorf("%.100q is not one of the built-in mappers %s", m.Name, Mappers)
	}
	_, err := m.compile()
	return err
}

// Map gives put what m makes of each record of src.
func (m Mapping) Map(src record.Source, put func(record.Batch) error) error {
	mapOne, err := m.compile()
	if err != nil {
		return err
	}
	if mapOne == nil {
		return record.Each(src, put)
	}
	out := &output{put: put}
	return record.Each(src, func(b record.Batch) error {
		for r := range b.All() {
			mapOne(r, out)
		}
		out.flush()
		return out.err
	})
}

// compile returns nil if the records are to stay as they were read.
func (m Mapping) compile() (func(record.Record, *output), error) {
	switch m.kind() {
	case Words:
		return words, nil
	case Grep, Extract:
	default:
		return nil, nil
	}
	if tree, err := syntax.Parse(m.argument(), syntax.Perl); err == nil && expandedSize(tree) > maxPattern {
		return nil, fmt.Errorf("%s: with its repeats written out, the pattern is longer than the limit of %d characters", m.kind(), maxPattern)
	}
	re, err := regexp.Compile(m.argument())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.kind(), err)
	}
	if m.kind() == Extract {
		return m.extractor(re)
	}
	match := re.Match
	if literal, whole := re.LiteralPrefix(); whole && !strings.ContainsAny(m.argument(), `^$\(`) {
		needle := []byte(literal)
		match = func(line []byte) bool { return bytes.Contains(line, needle) }
	}
	return func(r record.Record, out *output) {
		if match(r.Line()) {
			out.Batch = append(out.Batch, r...)
		}
	}, nil
}

const maxPattern = 100_000

func expandedSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += expandedSize(sub)
	}
	return size * max(re.Min, re.Max, 1)
}

var spaces = [256]bool{' ': true, '\t': true, '\n': true, '\v': true, '\f': true, '\r': true}

func words(r record.Record, out *output) {
	line, start := r.Line(), 0
	for i := 0; i <= len(line); i++ {
		if i < len(line) && !spaces[line[i]] {
			continue
		}
		if i > start {
			out.Batch = out.AppendPair(line[start:i], one)
			out.flushIfFull()
		}
		start = i + 1
	}
}

var reference = regexp.MustCompile(`\$(?:\$|\{(\w*)\}|(\w*))`)

func (m Mapping) extractor(re *regexp.Regexp) (func(record.Record, *output), error) {
	template := strings.NewReplacer(`\t`, "\t", `\\`, `\`).Replace(m.Template)
	if template == "" {
		var groups []string
		for i := min(re.NumSubexp(), 1); i <= re.NumSubexp(); i++ {
			groups = append(groups, fmt.Sprintf("${%d}", i))
		}
		template = strings.Join(groups, "\t")
	}
	if strings.ContainsAny(template, "\r\n") {
		return nil, errors.New("a template makes one line")
	}
	// Package regexp would expand a group that does not exist to nothing.
	for _, ref := range reference.FindAllStringSubmatch(template, -1) {
		name := ref[1] + ref[2]
		if n, err := strconv.Atoi(name); ref[0] != "$$" && re.SubexpIndex(name) < 0 && (err != nil || n > re.NumSubexp()) {
			return nil, fmt.Errorf("the template has %s, which is no group of the pattern; write ${1} before a letter, and $$ for a dollar sign", ref[0])
		}
	}
	var line []byte
	pattern := []byte(template)
	return func(r record.Record, out *output) {
		match := re.FindSubmatchIndex(r.Line())
		if match == nil {
			m.Count("unmatched.lines", 1)
			return
		}
		line = re.Expand(line[:0], pattern, r.Line(), match)
		out.Batch = out.Append(line, len(record.FirstFields(line, m.KeyFields)))
		out.flushIfFull()
	}, nil
}
