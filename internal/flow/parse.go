package flow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/motley/motley/internal/settings"
	"github.com/motley/motley/internal/tuple"
)

// The limits on a workflow's file.
const (
	MaxFileBytes  = 1 << 20
	maxActivities = 500
	maxFields     = 1000
	maxValues     = 1_000_000 // once every alias has been written out
)

// The strategies.
const (
	firstActivityFirst = "first-activity-first"
	firstTupleFirst    = "first-tuple-first"
)

type parser struct {
	Flow
	fromCaller map[string]string
	given      map[*yaml.Node]bool // values that start with one of those parameters
	spaced     map[*yaml.Node]bool // those that have a space of their own
	count      int                 // of activities
	texts      []string            // the parameters whose defaults are text
	inLoop     bool

	defaults    manner
	seed        int
	moveFilters bool
}

// A manner is what a workflow can set for all of its activities, and each for itself.
type manner struct{ strategy, dispatch string }

func (m *manner) keys() settings.Keys {
	return settings.Keys{
		"strategy": settings.Choice(&m.strategy, firstActivityFirst, firstTupleFirst),
		"dispatch": settings.Choice(&m.dispatch, "dynamic", "static"),
	}
}

// Parse returns the workflow in a file's text, with some of its parameters given.
func Parse(file string, text []byte, given map[string]string) (*Flow, error) {
	base := filepath.Base(file)
	if base == "flow.yaml" { // which many folders may have
		base = filepath.Base(filepath.Dir(file)) + ".yaml"
	}
	p := &parser{Flow: Flow{Name: strings.TrimSuffix(base, filepath.Ext(base))}, fromCaller: given, given: map[*yaml.Node]bool{}, spaced: map[*yaml.Node]bool{}, moveFilters: true}
	err := p.parse(text)
	if err == nil {
		err = p.check()
	}
	if placed, ok := errors.AsType[settings.LineError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", file, placed.Line, placed.Cause)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	p.Name = fmt.Sprintf("%.100s", p.Name)
	p.rewrite(p.moveFilters)
	return &p.Flow, nil
}

var syntaxError = regexp.MustCompile(`^line (\d+): (.*)`)

var syntaxHints = []struct{ message, text, advice string }{
	{"expected ','", "${", `within [ ] and { }, write "${NAME}" in quotes`},
	{"block sequence entries", ": -", `for stdin or stdout, write "-" in quotes`},
	{"mapping values are not allowed", ": ", "put a value that has a colon in quotes, or on the lines after a |"},
}

func (p *parser) parse(text []byte) error {
	if len(text) > MaxFileBytes {
		return errors.New("longer than the limit of 1 MiB")
	}
	top, err := settings.Document(text)
	if m := syntaxError.FindStringSubmatch(fmt.Sprint(err)); m != nil {
		line, _ := strconv.Atoi(m[1])
		lines := strings.Split(string(text), "\n")
		for _, hint := range syntaxHints {
			// YAML may blame the line before.
			if strings.Contains(m[2], hint.message) && strings.Contains(strings.Join(lines[min(line-1, len(lines)):min(line+1, len(lines))], "\n"), hint.text) {
				m[2] += "; " + hint.advice
			}
		}
		return settings.LineError{Line: line, Cause: errors.New(m[2])}
	} else if err != nil {
		return err
	}
	if left := maxValues; !fits(top, &left, 0) {
		return fmt.Errorf("with its aliases written out, it has more than the limit of %d values", maxValues)
	}
	// Parameters and defaults hold for the whole file, wherever they stand.
	var parameters *yaml.Node
	keys := settings.Keys{"parameters": func(n *yaml.Node) error { parameters = n; return nil }}
	for _, key := range []string{"name", "inputs", "activities", "outputs", "seed", "move-filters", "strategy", "dispatch"} {
		keys[key] = func(*yaml.Node) error { return nil }
	}
	if err := keys.Read(top); err != nil {
		return err
	}
	if err := p.readParameters(parameters); err != nil {
		return err
	}
	room := 4 * MaxFileBytes
	if err := p.substitute(top, parameters, &room); err != nil {
		return err
	}
	head := p.defaults.keys()
	head["name"], head["seed"], head["move-filters"] = settings.Text(&p.Name), settings.Whole(&p.seed, 0, math.MaxInt), settings.Flag(&p.moveFilters)
	maps.Copy(keys, head)
	if err := keys.Read(top); err != nil {
		return err
	}
	keys["inputs"], keys["outputs"] = p.activities(&p.Activities, p.readInput), settings.Pairs(p.readOutput)
	keys["activities"] = p.activities(&p.Activities, p.readActivity)
	return keys.Read(top)
}

// fits counts the values below n. An alias may hold itself.
func fits(n *yaml.Node, left *int, depth int) bool {
	const maxDepth = 20
	if n.Alias != nil {
		n = n.Alias
	}
	*left -= 1 + len(n.Value)/100
	return *left >= 0 && depth < maxDepth && !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return !fits(child, left, depth+1) })
}

func (p *parser) readParameters(section *yaml.Node) error {
	p.Parameters = map[string]string{}
	if section != nil {
		err := settings.Pairs(func(name string, n *yaml.Node) error {
			value, isGiven := p.fromCaller[name]
			if !isGiven && n.Tag == "!!null" {
				return fmt.Errorf("the parameter %s has no value; give it with -p %[1]s=VALUE", name)
			} else if err := settings.Verbatim(new(string))(n); err != nil {
				return fmt.Errorf("the parameter %s %w", name, err)
			} else if !isGiven {
				value = n.Value
			}
			if p.Parameters[name] = value; n.Tag == "!!str" {
				p.texts = append(p.texts, name)
			}
			return checkName("parameter", name)
		})(section)
		if errors.As(err, new(settings.LineError)) {
			return err
		} else if err != nil {
			return settings.At(section, fmt.Errorf("parameters %w", err))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.fromCaller)) {
		if _, declared := p.Parameters[name]; !declared {
			return fmt.Errorf("-p %.50s: %w", name, unknown("parameter", name, slices.Sorted(maps.Keys(p.Parameters))))
		}
	}
	return nil
}

var reference = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z][\w-]*)\}`)

// substitute puts parameters into values that have been parsed, so that none can change the file's shape.
func (p *parser) substitute(n, skipped *yaml.Node, room *int) (err error) {
	for i, child := range n.Content {
		switch isKey := n.Kind == yaml.MappingNode && i%2 == 0; {
		case isKey || child == skipped:
		case n.Kind == yaml.MappingNode && child.Kind == yaml.ScalarNode && isQuery(Operator(settings.Fold(n.Content[i-1].Value))):
			if m := misplaced.FindStringSubmatch(child.Value); m != nil && p.declares(m[1]+m[2]) {
				return settings.At(child, fmt.Errorf("in a query, write the parameter %s as :%s, with no quotes", m[0], m[1]+m[2]))
			}
		default:
			if err := p.substitute(child, skipped, room); err != nil {
				return err
			}
		}
	}
	p.spaced[n] = strings.Contains(n.Value, " ")
	if m := reference.FindStringSubmatch(n.Value); m != nil && n.Kind == yaml.ScalarNode {
		_, isGiven := p.fromCaller[m[1]]
		p.given[n] = isGiven && strings.HasPrefix(n.Value, m[0])
		n.Value = reference.ReplaceAllStringFunc(n.Value, func(ref string) string {
			name := strings.Trim(ref, "${}")
			value, declared := p.Parameters[name]
			switch *room -= len(value); {
			case name == "":
				return "${"
			case !declared:
				err = cmp.Or(err, unknown("parameter", name, slices.Sorted(maps.Keys(p.Parameters))))
			case *room < 0:
				err, value = errors.New("with its parameters written out, the file is longer than the limit of 4 MiB"), ""
			}
			return value
		})
	}
	return settings.At(n, err)
}

// misplaced matches what would stay text in a query.
var misplaced = regexp.MustCompile(`\$\{([\w-]+)\}|':(\w+)'`)

func (p *parser) declares(parameter string) bool {
	_, declared := p.Parameters[parameter]
	return declared
}

func isQuery(o Operator) bool { return o == SRQuery || o == MRQuery }

var validName = regexp.MustCompile(`^\pL[\pL\pN_-]*$`)

func checkName(kind, name string) error {
	if utf8.RuneCountInString(name) > 63 || !validName.MatchString(name) {
		return fmt.Errorf("the name of the %s %.80q must be a letter, and then up to 62 letters, digits, _ and -", kind, name)
	}
	return nil
}

func unknown(kind, name string, known []string) error {
	if strings.Contains(name, ",") {
		return fmt.Errorf("there is no %s %.80q; a list is written [%.80s]", kind, name, name)
	}
	if len(known) == 0 {
		return fmt.Errorf("there is no %s %.80q, nor any other", kind, name)
	}
	return fmt.Errorf("there is no %s %.80q, only %.500s", kind, name, strings.Join(known, ", "))
}

// activities reads a section of them into dest.
func (p *parser) activities(dest *[]*Activity, read func(*Activity, *yaml.Node) error) settings.Reader {
	return func(section *yaml.Node) error {
		index := 0
		return settings.Pairs(func(name string, n *yaml.Node) error {
			a := &Activity{Name: name, Gives: name, line: section.Content[2*index].Line, lines: map[string]int{}}
			if index, p.count, *dest = index+1, p.count+1, append(*dest, a); p.count > maxActivities {
				return fmt.Errorf("more than the limit of %d inputs and activities", maxActivities)
			}
			for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
				a.lines[settings.Fold(n.Content[i].Value)] = n.Content[i].Line
			}
			return cmp.Or(checkName("relation", name), read(a, n))
		})(section)
	}
}

func (p *parser) readOutput(name string, n *yaml.Node) error {
	p.Outputs = append(p.Outputs, Output{Relation: name, line: n.Line})
	if err := p.path(&p.Outputs[len(p.Outputs)-1].Path)(n); err != nil {
		return fmt.Errorf("the output of %.63s %w", name, err)
	}
	return nil
}

func (p *parser) path(dest *Path) settings.Reader {
	return func(n *yaml.Node) error {
		if n.Kind != yaml.ScalarNode || n.Value == "" {
			return errors.New(`must be a path; write - as "-"`)
		}
		*dest = Path{n.Value, p.given[n]}
		return nil
	}
}

func fields(dest *tuple.Schema) settings.Reader {
	read := settings.Pairs(func(name string, n *yaml.Node) error {
		f := tuple.Field{Name: name}
		if err := settings.Choice(&f.Type, tuple.Types...)(n); err != nil {
			return fmt.Errorf("the type of %.63s %w", name, err)
		}
		if *dest = append(*dest, f); len(*dest) > maxFields {
			return fmt.Errorf("more than the limit of %d fields", maxFields)
		}
		return checkName("field", name)
	})
	return func(n *yaml.Node) error {
		if n.Kind != yaml.MappingNode || len(n.Content) == 0 {
			return errors.New("must give each field and its type, as in {city: string, price: float}")
		}
		return read(n)
	}
}

func names(dest *[]string) settings.Reader { return settings.OneOrMore(dest, settings.Text) }
