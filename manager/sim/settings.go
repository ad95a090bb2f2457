package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"
)

// A reader takes one value of a YAML file.
type reader func(*yaml.Node) error

// settings has a reader for each key that a mapping may have.
type settings map[string]reader

type lineError struct {
	line int
	error
}

func (e lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.error) }

// at gives err the line of n, unless it has one.
func at(n *yaml.Node, err error) error {
	if _, placed := errors.AsType[lineError](err); placed || err == nil {
		return err
	}
	return lineError{n.Line, err}
}

func (s settings) read(n *yaml.Node) error {
	keys := strings.Join(slices.Sorted(maps.Keys(s)), ", ")
	if n.Kind != yaml.MappingNode {
		return at(n, fmt.Errorf("expected KEY: VALUE, with keys among %s", keys))
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := strings.ReplaceAll(strings.ToLower(pair[0].Value), "-", "_"), resolve(pair[1])
		switch read := s[key]; {
		case read == nil:
			return at(pair[0], fmt.Errorf("%.50q is not one of %s", pair[0].Value, keys))
		case seen[key]:
			return at(pair[0], fmt.Errorf("%s is given twice", key))
		default:
			if err := read(value); errors.As(err, new(lineError)) {
				return err
			} else if err != nil {
				return at(pair[0], fmt.Errorf("%s %w", key, err))
			}
		}
		seen[key] = true
	}
	return nil
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func each(read reader) reader {
	return func(list *yaml.Node) error {
		if list.Kind != yaml.SequenceNode && list.Tag != "!!null" {
			return errors.New("must be a list, with a - before each item")
		}
		for _, item := range list.Content {
			if err := read(resolve(item)); err != nil {
				return at(item, err)
			}
		}
		return nil
	}
}

func oneOrMore[T any](dest *[]T, one func(*T) reader) reader {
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

// scalar returns a reader that says what was wanted if parse refuses the text.
func scalar[T any](dest *T, wanted string, parse func(string) (T, bool)) reader {
	return func(n *yaml.Node) error {
		value, ok := parse(strings.TrimSpace(n.Value))
		if !ok || n.Kind != yaml.ScalarNode {
			return fmt.Errorf("must be %s, not %.50q", wanted, n.Value)
		}
		*dest = value
		return nil
	}
}

func text[T ~string](dest *T) reader {
	return scalar(dest, "a name", func(s string) (T, bool) { return T(s), s != "" })
}

func flag(dest *bool) reader {
	return scalar(dest, "true or false", func(s string) (b, ok bool) { return b, yaml.Unmarshal([]byte(s), &b) == nil })
}

func number(dest *float64, least, most float64) reader {
	return scalar(dest, fmt.Sprintf("a number from %s to %s", humanize.Ftoa(least), humanize.Ftoa(most)), func(s string) (float64, bool) {
		n, err := strconv.ParseFloat(s, 64)
		return n, err == nil && n >= least && n <= most
	})
}

func whole(dest *int, least, most int) reader {
	return scalar(dest, fmt.Sprintf("a whole number from %d to %d", least, most), func(s string) (int, bool) {
		n, err := strconv.Atoi(s)
		return n, err == nil && n >= least && n <= most
	})
}

// percentage needs the sign, since 0.5 could mean a half or half a percent.
func percentage(dest *float64) reader {
	return scalar(dest, "from 0% to 100%, with the sign", func(s string) (float64, bool) {
		digits, signed := strings.CutSuffix(s, "%")
		n, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		return n / 100, err == nil && (signed || n == 0) && n >= 0 && n <= 100
	})
}

func size(dest *int64) reader {
	return scalar(dest, "a size such as 64GiB", func(s string) (int64, bool) {
		n, err := humanize.ParseBytes(s)
		return int64(n), err == nil && n >= 1<<20 && n <= 1<<50
	})
}
