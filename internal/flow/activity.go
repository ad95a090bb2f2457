package flow

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/settings"
)

func (p *parser) readInput(a *Activity, n *yaml.Node) error {
	in := new(Input)
	a.Operator, a.Input, a.Options.Seed = Read, in, new(uint64)
	if n.Kind != yaml.MappingNode {
		if err := settings.OneOrMore(&in.Paths, p.path)(n); err != nil {
			return fmt.Errorf("%s %w", a.Name, err)
		}
		return nil
	}
	f := &in.Format
	return settings.Keys{
		"path": settings.OneOrMore(&in.Paths, p.path), "files": settings.OneOrMore(&in.Files, p.path), "fields": fields(&a.Fields),
		"rows": settings.Each(func(row *yaml.Node) error {
			in.Rows, a.rowLines = append(in.Rows, nil), append(a.rowLines, row.Line)
			return settings.OneOrMore(&in.Rows[len(in.Rows)-1], settings.Verbatim)(row)
		}),
		"format":  settings.Choice(&f.Kind, input.Lines, input.CSV, input.TSV, input.JSONL, input.Whole, input.Tuples),
		"columns": names(&f.Columns), "separator": settings.Verbatim(&f.Separator), "encoding": settings.Text(&f.Encoding),
		"no-header": settings.Flag(&f.NoHeader), "no-quotes": settings.Flag(&f.NoQuotes), "keep-totals": settings.Flag(&f.KeepTotals),
		"skip-bad-records": settings.Whole(&a.Options.SkipBadRecords, 0, math.MaxInt32),
	}.Read(n)
}

var operators = []Operator{Job, Map, SplitMap, Filter, Reduce, SRQuery, MRQuery, Loop}

func (p *parser) readActivity(a *Activity, n *yaml.Node) error {
	found := slices.DeleteFunc(slices.Clone(operators), func(o Operator) bool { return a.lines[string(o)] == 0 })
	if a.has("<<") {
		return errors.New("YAML's merge key << is not supported; an alias can stand for a whole value")
	} else if len(found) != 1 {
		return fmt.Errorf("%s must have exactly one of the keys %v", a.Name, operators)
	}
	a.Operator = found[0]
	m := p.defaults
	keys := settings.Keys{"from": names(&a.From)}
	if a.Operator != Loop {
		maps.Copy(keys, p.taskKeys(a))
		maps.Copy(keys, m.keys())
	}
	maps.Copy(keys, p.operatorKeys(a))
	err := keys.Read(n)
	a.Static, a.Streams = m.dispatch == "static", m.strategy == firstTupleFirst

	// Each activity draws its own random numbers, and the same in every run.
	seed := fnv.New64a()
	_, _ = fmt.Fprint(seed, a.Name, " ", p.seed)
	a.Options.Seed = new(seed.Sum64())
	return err
}

// taskKeys are the limits and surroundings of an activity's tasks.
func (p *parser) taskKeys(a *Activity) settings.Keys {
	o := &a.Options
	keys := settings.Keys{
		"with": names(&a.With), "max-output": settings.Size(&o.MaxOutputBytes, 1<<10, 1e15),
		"memory": settings.Size(&o.MemoryBytes, 64<<10, 2<<30), "buffer": settings.Size(&o.BufferBytes, 1<<10, 4<<30),
		"timeout": settings.Scalar(&o.TimeoutSeconds, "a time such as 30s or 2h", func(s string) (float64, bool) {
			d, err := time.ParseDuration(s)
			return d.Seconds(), err == nil && d > 0
		}),
	}
	if isQuery(a.Operator) {
		keys["memory"] = settings.Size(&o.MemoryBytes, 16<<20, 2<<30)
		return keys
	}
	keys["args"] = func(n *yaml.Node) error {
		if n.Style == 0 && p.spaced[n] {
			return errors.New("is one argument; write several as [a, b], or put one that has a space in quotes")
		}
		return settings.OneOrMore(&o.Args, settings.Verbatim)(n)
	}
	keys["files"], keys["tmp"] = settings.OneOrMore(&a.SideFiles, p.path), settings.Size(&o.TempBytes, 64<<10, 1e15)
	keys["env"] = settings.Pairs(func(name string, n *yaml.Node) error {
		o.Env = append(o.Env, name+"="+n.Value)
		return settings.Verbatim(new(string))(n)
	})
	return keys
}

func (p *parser) operatorKeys(a *Activity) settings.Keys {
	own := string(a.Operator)
	keys := settings.Keys{}
	if a.Operator.RunsOnTuples() {
		keys = settings.Keys{own: p.program(&a.Program), "reads": names(&a.Reads), "tuples": settings.Whole(&a.Tuples, 1, math.MaxInt32)}
	}
	partitions := settings.Whole(&a.Partitions, 1, plan.MaxReducers)
	switch a.Operator {
	case Map:
		keys["adds"], keys["drops"] = fields(&a.Adds), names(&a.Drops)
	case SplitMap:
		keys["fields"] = fields(&a.Fields)
	case Reduce:
		keys["by"], keys["adds"], keys["partitions"] = names(&a.By), fields(&a.Adds), partitions
	case SRQuery, MRQuery:
		a.Query = &plan.Query{Parameters: p.Parameters, Texts: p.texts}
		keys = settings.Keys{own: settings.Verbatim(&a.Query.SQL), "by": names(&a.By), "fields": fields(&a.Fields), "partitions": partitions}
	case Job:
		keys = settings.Keys{own: p.job(a), "fields": fields(&a.Fields)}
	case Loop:
		keys[own] = p.loop(a)
	default:
	}
	return keys
}

func (p *parser) program(dest *Program) settings.Reader {
	return func(n *yaml.Node) error {
		if name := builtin.Name(n.Value); name.Known() {
			dest.Builtin = name
			return nil
		}
		return p.path(&dest.Module)(n)
	}
}

func (p *parser) job(a *Activity) settings.Reader {
	j, o := &JobPrograms{Maps: map[string]Program{}}, &a.Options
	a.Job = j
	mappers := func(n *yaml.Node) error {
		if n.Kind != yaml.MappingNode {
			return p.program(&j.Map)(n)
		}
		return settings.Pairs(func(relation string, n *yaml.Node) error {
			var mapper Program
			err := p.program(&mapper)(n)
			j.Maps[relation] = mapper
			return err
		})(n)
	}
	return func(n *yaml.Node) error {
		if n.Kind != yaml.MappingNode {
			return p.path(&a.Program.Module)(n)
		}
		return settings.Keys{
			"program": p.path(&a.Program.Module), "map": mappers, "combine": p.program(&j.Combine), "reduce": p.program(&j.Reduce),
			"template": settings.Verbatim(&j.Map.Template), "tasks": settings.Whole(&o.Tasks, 1, input.MaxSplits),
			"reducers": settings.Whole(&o.Reducers, 1, plan.MaxReducers), "split-size": settings.Size(&o.SplitSize, 1, math.MaxInt64/2),
			"key-fields": settings.Whole(&o.KeyFields, 1, math.MaxInt32), "partition-fields": settings.Whole(&o.PartitionFields, 1, math.MaxInt32),
			"sorted": settings.Flag(&o.Sorted), "sort-values": settings.Flag(&o.SortValues), "numeric": settings.Flag(&o.Numeric), "reverse": settings.Flag(&o.Reverse),
			"sort-key": names(&o.SortKeys), "skip-bad-records": settings.Whole(&o.SkipBadRecords, 0, math.MaxInt32), "skip-bad-files": settings.Flag(&o.SkipBadFiles),
		}.Read(n)
	}
}

// maxRounds is the highest limit that a loop may have.
const maxRounds = 10_000

var condition = regexp.MustCompile(`^([^.\s]+)\.(.+?)\s*(<=|>=|==|!=|<|>|=)\s*(-?\d{1,18})$`)

func (p *parser) loop(a *Activity) settings.Reader {
	return func(n *yaml.Node) error {
		if p.inLoop {
			return errors.New("cannot be within another loop")
		}
		p.inLoop, a.Loop = true, new(Rounds)
		defer func() { p.inLoop = false }()
		for i := 0; i < len(n.Content); i += 2 {
			a.lines[settings.Fold(n.Content[i].Value)] = n.Content[i].Line
		}
		err := settings.Keys{
			"activities": p.activities(&a.Loop.Activities, p.readActivity), "next": settings.Text(&a.Loop.Next), "limit": settings.Whole(&a.Loop.Limit, 1, maxRounds),
			"until": settings.Scalar(&a.Loop.Until, "ACTIVITY.COUNTER, a comparison and a whole number, as in step.moved == 0", parseCondition),
		}.Read(n)
		if a.Loop.Limit == 0 || a.Loop.Next == "" {
			err = cmp.Or(err, errors.New("needs a limit on its rounds, and next: the activity whose relation the next round starts from"))
		}
		return err
	}
}

func parseCondition(text string) (*Condition, bool) {
	m := condition.FindStringSubmatch(text)
	if m == nil {
		return nil, false
	}
	number, _ := strconv.ParseInt(m[4], 10, 64) // it has few enough digits
	return &Condition{m[1], m[2], m[3], number}, true
}
