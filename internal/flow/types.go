package flow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/query"
	"github.com/motley/motley/internal/sqlbox"
	"github.com/motley/motley/internal/tuple"
)

// These find the fields of each kind of activity, and refuse those that do not fit.

func sameField(a, b tuple.Field) bool { return a.Name == b.Name && a.Type.Same(b.Type) }

func (a *Activity) has(key string) bool { return a.lines[key] != 0 }

func (a *Activity) checkInput() error {
	in, f := a.Input, &a.Input.Format
	switch kinds := min(len(in.Paths), 1) + min(len(in.Files), 1) + min(a.lines["rows"], 1); {
	case kinds != 1:
		return a.fault("", "an input has one of path, files and rows")
	case in.Paths == nil && slices.ContainsFunc([]string{"format", "columns", "separator", "encoding", "no-header", "no-quotes", "keep-totals"}, a.has):
		return a.fault("", "only an input with a path has a format")
	case in.Files != nil:
		if a.Fields == nil {
			a.Fields = tuple.Schema{{Name: "file", Type: tuple.File}}
		}
		if *f = a.Format(); len(a.Fields) != 1 || a.Fields[0].Type != tuple.File {
			return a.fault("fields", "a list of files has one field, of type file")
		}
		return nil
	case in.Paths == nil:
		return a.checkRows()
	case a.Fields == nil && (f.Kind == input.Tuples || a.has("skip-bad-records")):
		return a.fault("", "it needs fields")
	case a.Fields == nil:
	case f.Columns != nil && (len(f.Columns) != len(a.Fields) || f.Kind == input.Lines || f.Kind == input.Tuples):
		return a.fault("columns", "columns must name a column of a table for each of the %d fields", len(a.Fields))
	case f.Kind == input.Lines && len(a.Fields) != 1:
		return a.fault("fields", "a line is one field; for lines with tabs between fields, give the format tuples")
	case f.Kind == input.Tuples:
		f.Names = a.Fields.Names()
	case f.Kind == input.Lines:
		defer func() { f.Columns = a.Fields.Names() }() // which has it escaped
	case f.Columns == nil && f.NoHeader:
		for i := range a.Fields {
			f.Columns = append(f.Columns, strconv.Itoa(i+1))
		}
	case f.Columns == nil:
		f.Columns = a.Fields.Names()
	}
	f.Separator = cmp.Or(map[string]string{`\t`: "\t", "tab": "\t"}[f.Separator], f.Separator)
	if err := f.Check(); err != nil {
		return a.fault("format", "%v", err)
	}
	return nil
}

func (a *Activity) checkRows() error {
	if a.Fields == nil {
		return a.fault("rows", "rows need fields")
	}
	a.Input.Format = a.Format()
	for i, row := range a.Input.Rows {
		if _, err := a.Fields.Check(tuple.Split(nil, rowLine(row))); err != nil {
			a.lines["rows"] = a.rowLines[i]
			return a.fault("rows", "in this row, %s", strings.Replace(err.Error(), "tab-separated fields", "values", 1))
		}
	}
	return nil
}

func rowLine(row []string) []byte {
	values := make([][]byte, len(row))
	for i, value := range row {
		values[i] = []byte(value)
	}
	return tuple.AppendLine(nil, values)
}

// Table returns rows as the lines of a relation.
func Table(rows [][]string) (text []byte) {
	for _, row := range rows {
		text = append(append(text, rowLine(row)...), '\n')
	}
	return text
}

// checkNames checks that the names under a key are different fields of a relation.
func (a *Activity) checkNames(key string, names []string, relation string, fields tuple.Schema) error {
	for i, name := range names {
		if fields.Index(name) < 0 {
			return a.fault(key, "in %s, %v", relation, unknown("field", name, fields.Names()))
		} else if slices.Contains(names[:i], name) {
			return a.fault(key, "%s names %s twice", key, name)
		}
	}
	return nil
}

func without(names []string, others ...[]string) []string {
	gone := slices.Concat(others...)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(gone, name) })
}

func (a *Activity) checkOperator() error {
	for key, names := range map[string][]string{"reads": a.Reads, "by": a.By, "drops": a.Drops} {
		if err := a.checkNames(key, names, a.From[0], a.In); err != nil {
			return err
		}
	}
	if !a.has("reads") && a.Program.Builtin != builtin.Count {
		a.Reads = a.In.Names()
	}
	a.Reads = without(a.Reads, a.By)
	switch {
	case a.Program.Builtin != "" && a.Operator != Reduce:
		return a.fault(string(a.Operator), "a %s runs a module; the built-in %s can be part of a job, as in job: {map: ...}", a.Operator, a.Program)
	case a.Operator == SplitMap && a.Fields == nil:
		return a.fault("", "it needs fields: those of each line that its program prints")
	case (a.Operator == Map || a.Operator == Reduce) && a.Adds == nil:
		return a.fault("", "it needs adds: the fields that its program prints")
	case a.Operator == Reduce:
		return a.checkReduce()
	case len(a.Reads) == 0:
		return a.fault("reads", "it must read some field")
	}
	a.setFields()
	return nil
}

// setFields derives those of a map or a filter.
func (a *Activity) setFields() {
	if a.Operator != SplitMap {
		a.Fields = append(a.In.Pick(a.Keeps()), a.Adds...)
	}
}

// Keeps returns the fields that pass a map or a filter by.
func (a *Activity) Keeps() []string { return without(a.In.Names(), a.Drops, a.Adds.Names()) }

func (a *Activity) checkReduce() error {
	a.Fields = append(a.In.Pick(a.By), a.Adds...)
	switch {
	case !a.has("by"):
		return a.fault("", "it needs by: the fields to group by, or [] for one group")
	case len(without(a.Adds.Names(), a.By)) < len(a.Adds):
		return a.fault("adds", "the fields of by come first by themselves, so adds cannot have them too")
	case a.Program.Builtin == "":
		return nil
	case !slices.Contains([]builtin.Name{builtin.Count, builtin.Sum, builtin.Min, builtin.Max, builtin.Mean}, a.Program.Builtin):
		return a.fault("reduce", "of the built-ins, only count, sum, min, max and mean make one tuple of a group; %s can be part of a job", a.Program)
	case a.has("tuples"):
		return a.fault("tuples", "a built-in takes whole partitions")
	}
	result := tuple.Integer
	if a.Program.Builtin != builtin.Count {
		if len(a.Reads) != 1 || !a.In.Pick(a.Reads)[0].Type.Numeric() {
			return a.fault("reads", "%s reads one field that is a number, and not %v", a.Program, a.In.Pick(a.Reads))
		}
		if result = a.In.Pick(a.Reads)[0].Type; a.Program.Builtin == builtin.Mean {
			result = tuple.Float
		}
	}
	if len(a.Adds) != 1 || !a.Adds[0].Type.Holds(result) {
		return a.fault("adds", "%s adds one field of type %s, and not %v", a.Program, result, a.Adds)
	}
	return nil
}

func (s scope) checkJob(a *Activity) error {
	var formats []input.Format
	for _, name := range a.From {
		formats = append(formats, s[name].Format())
	}
	strangers := without(slices.Sorted(maps.Keys(a.Job.Maps)), a.From)
	switch {
	case len(strangers) > 0:
		return a.fault("job", "it has a mapper for %s, which is not under from", strangers[0])
	case a.Program != Program{} && a.Job.Map != Program{}:
		return a.fault("job", "an SDK job has its own mapper, so it cannot have map too")
	case a.Fields.Files() != nil:
		return a.fault("fields", "a job cannot give files; use a map or a split-map")
	}
	r := a.Request(formats, func(p Path) plan.Module { return plan.Module{Name: p.Text} })
	err := r.Check()
	if err == nil && a.Program == (Program{}) {
		_, err = plan.Build(r, input.Local{})
	}
	if err != nil {
		return a.fault("job", "%v", err)
	}
	return nil
}

func (s scope) checkQuery(a *Activity) error {
	for _, name := range slices.Concat(a.From, a.With) {
		if sqlbox.Reserved(name) {
			return a.fault("from", "SQL keeps names such as %s for itself", name)
		}
		a.Query.Tables = append(a.Query.Tables, plan.Table{Name: name, Fields: s[name].Fields})
	}
	for _, name := range a.From {
		if err := a.checkNames("by", a.By, name, s[name].Fields); err != nil {
			return err
		}
		if first, these := a.In.Pick(a.By), s[name].Fields.Pick(a.By); !slices.EqualFunc(first, these, sameField) {
			return a.fault("by", "the key is %v in %s, and %v in %s", first, a.From[0], these, name)
		}
	}
	if a.has("partitions") && len(a.By) == 0 {
		return a.fault("partitions", "partitions need by: the fields that divide the tuples")
	}
	columns, used, err := query.Describe(*a.Query)
	a.Query.Parameters, a.Query.Texts = used, slices.DeleteFunc(slices.Clone(a.Query.Texts), func(name string) bool { return used[name] == "" })
	if strings.Contains(fmt.Sprint(err), `near "-"`) {
		err = fmt.Errorf("%w; in SQL, a name that has a - needs double quotes", err)
	}
	if err != nil {
		return a.fault(string(a.Operator), "%v", err)
	}
	if a.Fields == nil {
		return a.adopt(columns)
	}
	if len(columns) != len(a.Fields) {
		return a.fault("fields", "the query gives %d columns, and there are %d fields", len(columns), len(a.Fields))
	}
	for i, f := range a.Fields {
		switch c := columns[i]; {
		case !strings.EqualFold(c.Name, f.Name) && a.Fields.Index(c.Name) >= 0 && columns.Index(f.Name) >= 0:
			return a.fault("fields", "field %d is %s, and the query's column %[1]d is %[3]s; give them in one order", i+1, f.Name, c.Name)
		case c.Type != "" && !f.Type.Holds(c.Type) && (c.Type != tuple.File || f.Type.Numeric()):
			return a.fault("fields", "%s is of type %s, and the query's column %s is of type %s", f.Name, f.Type, c.Name, c.Type)
		}
	}
	return nil
}

// adopt takes a query's columns for its fields.
func (a *Activity) adopt(columns tuple.Schema) error {
	for i, c := range columns {
		if c.Type == "" {
			return a.fault(string(a.Operator), "the column %.80q is computed, so the query needs fields: the name and type of every column", c.Name)
		} else if err := checkName("column", c.Name); err != nil {
			return a.fault(string(a.Operator), "%v", err)
		} else if columns.Index(c.Name) < i {
			return a.fault(string(a.Operator), "two columns are called %s; rename one with AS", c.Name)
		}
	}
	a.Fields = columns
	return nil
}
