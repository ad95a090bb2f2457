// Package settings reads YAML files that people write. It refuses what it does not
// know, and every error has its line.
package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"
)

// ErrEmpty reports a file with no settings.
var ErrEmpty = errors.New("the file is empty")

// Document returns the top of the one document in text.
func Document(text []byte) (*yaml.Node, error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, ErrEmpty
	} else if err != nil {
		return nil, errors.New(strings.NewReplacer("yaml: ", "", "any token", "any token, such as a tab").Replace(err.Error()))
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].Tag != "!!null") {
		return nil, errors.New("there is more after the first YAML document, and a file may have only one")
	}
	return document.Content[0], nil
}

// A LineError is a fault at a line of a file.
type LineError struct {
	Line  int
	Cause error
}

func (e LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Cause) }

// At gives err the line of n, unless it has one.
func At(n *yaml.Node, err error) error {
	if _, placed := errors.AsType[LineError](err); placed || err == nil {
		return err
	}
	return LineError{n.Line, err}
}

// A Reader takes one value.
type Reader func(*yaml.Node) error

// Keys has a Reader for each key that a mapping may have.
type Keys map[string]Reader

// Fold returns a key in the one spelling by which keys are compared.
func Fold(key string) string { return strings.ReplaceAll(strings.ToLower(key), "_", "-") }

// Read reads a mapping.
func (k Keys) Read(n *yaml.Node) error {
	known := strings.Join(slices.Sorted(maps.Keys(k)), ", ")
	if n.Kind != yaml.MappingNode {
		return At(n, fmt.Errorf("expected KEY: VALUE, with keys among %s", known))
	}
	seen := map[string]bool{}
	return Pairs(func(given string, value *yaml.Node) error {
		for key, read := range k {
			if Fold(key) != Fold(given) {
				continue
			}
			if seen[key] {
				return fmt.Errorf("%s is given twice", key)
			}
			seen[key] = true
			err := read(value)
			if err != nil && !errors.As(err, new(LineError)) {
				err = fmt.Errorf("%s %w", key, err)
			}
			return err
		}
		return fmt.Errorf("%.50q is not one of %s", given, known)
	})(n)
}

// Pairs reads a mapping whose keys are names that the user has chosen.
func Pairs(read func(name string, value *yaml.Node) error) Reader {
	return func(n *yaml.Node) error {
		if n.Kind != yaml.MappingNode && n.Tag != "!!null" {
			return errors.New("must have a NAME: VALUE for each item")
		}
		seen := map[string]bool{}
		for pair := range slices.Chunk(n.Content, 2) {
			name := pair[0].Value
			if seen[name] {
				return At(pair[0], fmt.Errorf("%.50s is given twice", name))
			}
			if err := read(name, resolve(pair[1])); err != nil {
				return At(pair[0], err)
			}
			seen[name] = true
		}
		return nil
	}
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// Each reads a list.
func Each(read Reader) Reader {
	return func(list *yaml.Node) error {
		if list.Kind != yaml.SequenceNode && list.Tag != "!!null" {
			return errors.New("must be a list, with a - before each item")
		}
		for _, item := range list.Content {
			if err := read(resolve(item)); err != nil {
				return At(item, err)
			}
		}
		return nil
	}
}

// OneOrMore reads a list, or else one item.
func OneOrMore[T any](dest *[]T, one func(*T) Reader) Reader {
	return func(n *yaml.Node) (err error) {
		items := []*yaml.Node{n}
		if n.Kind == yaml.SequenceNode {
			items = n.Content
		}
		*dest = make([]T, len(items))
		for i, item := range items {
			err = cmp.Or(err, one(&(*dest)[i])(resolve(item)))
		}
		return err
	}
}

// Scalar returns a Reader that says what was wanted if parse refuses the text.
func Scalar[T any](dest *T, wanted string, parse func(string) (T, bool)) Reader {
	return func(n *yaml.Node) error {
		value, ok := parse(strings.TrimSpace(n.Value))
		if n.Kind != yaml.ScalarNode {
			return fmt.Errorf("must be %s, not a list or a mapping", wanted)
		} else if !ok {
			return fmt.Errorf("must be %s, not %.50q", wanted, n.Value)
		}
		*dest = value
		return nil
	}
}

// Verbatim reads any one value as it was written.
func Verbatim(dest *string) Reader {
	return func(n *yaml.Node) error {
		if *dest = n.Value; n.Kind != yaml.ScalarNode {
			return errors.New("must be one value; put it in quotes if it has a colon, or starts with [ or {")
		}
		return nil
	}
}

// Text reads a name.
func Text[T ~string](dest *T) Reader {
	return Scalar(dest, "a name", func(s string) (T, bool) { return T(s), s != "" })
}

// Choice reads one of some words.
func Choice[T ~string](dest *T, words ...T) Reader {
	return Scalar(dest, fmt.Sprintf("one of %v", words), func(s string) (T, bool) { return T(Fold(s)), slices.Contains(words, T(Fold(s))) })
}

// Flag reads true or false.
func Flag(dest *bool) Reader {
	return Scalar(dest, "true or false", func(s string) (b, ok bool) { return b, yaml.Unmarshal([]byte(s), &b) == nil })
}

// Number reads a number within limits.
func Number(dest *float64, least, most float64) Reader {
	return Scalar(dest, fmt.Sprintf("a number from %s to %s", humanize.Ftoa(least), humanize.Ftoa(most)), func(s string) (float64, bool) {
		n, err := strconv.ParseFloat(s, 64)
		return n, err == nil && n >= least && n <= most
	})
}

// Whole reads a whole number within limits.
func Whole(dest *int, least, most int) Reader {
	return Scalar(dest, fmt.Sprintf("a whole number from %d to %d", least, most), func(s string) (int, bool) {
		n, err := strconv.Atoi(s)
		return n, err == nil && n >= least && n <= most
	})
}

// Percentage needs the sign, since 0.5 could mean a half or half a percent.
func Percentage(dest *float64) Reader {
	return Scalar(dest, "from 0% to 100%, with the sign", func(s string) (float64, bool) {
		digits, signed := strings.CutSuffix(s, "%")
		n, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		return n / 100, err == nil && (signed || n == 0) && n >= 0 && n <= 100
	})
}

// Size reads a number of bytes within limits.
func Size[T int | int64](dest *T, least, most uint64) Reader {
	return Scalar(dest, fmt.Sprintf("a size such as 64MiB, from %s to %s", humanize.IBytes(least), humanize.IBytes(most)), func(s string) (T, bool) {
		n, err := humanize.ParseBytes(s)
		return T(n), err == nil && n >= least && n <= most
	})
}
