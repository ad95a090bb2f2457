package flow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/motley/motley/internal/settings"
)

// fault returns an error at the line of one of a's keys, or else of a.
func (a *Activity) fault(key, format string, args ...any) error {
	return settings.LineError{Line: cmp.Or(a.lines[key], a.line), Cause: fmt.Errorf(a.Name+": "+format, args...)}
}

// A scope has the relations that an activity can name.
type scope map[string]*Activity

func (s scope) with(activities []*Activity) scope {
	wider := maps.Clone(s)
	for _, a := range activities {
		wider[a.Name] = a
	}
	return wider
}

func (s scope) lacks(name string) error {
	for _, a := range s {
		if slices.ContainsFunc(a.body(), func(inner *Activity) bool { return inner.Name == name }) {
			return fmt.Errorf("%s is within the loop %s, of which only the result can be read, as %[2]s", name, a.Name)
		}
	}
	return unknown("relation", name, slices.Sorted(maps.Keys(s)))
}

// check puts the activities in order, and finds the fields of each.
func (f *Flow) check() (err error) {
	seen, stdin := map[string]*Activity{}, false
	for a := range f.All() {
		for _, p := range cmp.Or(a.Input, &Input{}).Paths {
			if p.Text == "-" && stdin {
				return a.fault("path", "stdin can be read only once")
			}
			stdin = stdin || p.Text == "-"
		}
		// SQL would take two names that differ only in case for one.
		if other := seen[strings.ToLower(a.Name)]; other != nil {
			return a.fault("", "line %d has that name too", other.line)
		}
		seen[strings.ToLower(a.Name)] = a
	}
	if len(f.Activities) == 0 {
		return errors.New("there are no inputs or activities")
	}
	top := scope{}.with(f.Activities)
	if f.Activities, err = top.checkAll(f.Activities); err != nil {
		return err
	}
	for _, o := range f.Outputs {
		if err := o.check(top); err != nil {
			return settings.LineError{Line: o.line, Cause: fmt.Errorf("output: %w", err)}
		}
	}
	return f.CheckOverlap(func(p Path) string { return filepath.Clean(p.In("folder")) })
}

func (o Output) check(s scope) error {
	switch a := s[o.Relation]; {
	case a == nil:
		return s.lacks(o.Relation)
	case a.Operator == Read && a.Fields == nil:
		return fmt.Errorf("%s is an input with no fields, of which nothing has been made", a.Name)
	case a.Fields.Files() != nil && strings.HasPrefix(o.Path.Text, "s3://"):
		return fmt.Errorf("%s has files, which cannot go to S3", a.Name)
	}
	return nil
}

// CheckOverlap refuses two outputs of which one would be, or lie within, the other. It is
// given the one spelling of each path that is not stored.
func (f *Flow) CheckOverlap(resolve func(Path) string) error {
	var places []string
	for _, o := range f.Outputs {
		place := resolve(o.Path)
		if o.Path.Stored() {
			place = "dfs:" + o.Path.StoredPath()
		}
		place = strings.TrimSuffix(place, "/") + "/"
		if i := slices.IndexFunc(places, func(other string) bool { return strings.HasPrefix(place, other) || strings.HasPrefix(other, place) }); i >= 0 {
			return settings.LineError{Line: o.line, Cause: fmt.Errorf("output: %s and %s would overlap in %s", f.Outputs[i].Relation, o.Relation, o.Path.Text)}
		}
		places = append(places, place)
	}
	return nil
}

// checkAll returns activities with each after those of them that it needs.
func (s scope) checkAll(activities []*Activity) (ordered []*Activity, _ error) {
	var visit func(a *Activity, path []*Activity) error
	visit = func(a *Activity, path []*Activity) error {
		if i := slices.Index(path, a); i >= 0 {
			var cycle []string
			for _, step := range append(path[i:], a) {
				cycle = append(cycle, step.Name)
			}
			return path[len(path)-1].fault("from", "there is a cycle: %s; to repeat activities, put them in a loop", strings.Join(cycle, ", which reads "))
		}
		if slices.Contains(ordered, a) || !slices.Contains(activities, a) {
			return nil
		}
		for _, name := range a.Needs() {
			if err := visit(s[name], append(path, a)); err != nil {
				return err
			}
		}
		err := s.checkOne(a)
		ordered = append(ordered, a)
		return err
	}
	for _, a := range activities {
		if err := visit(a, nil); err != nil {
			return nil, err
		}
	}
	return ordered, nil
}

func (s scope) checkOne(a *Activity) error {
	if err := cmp.Or(s.checkSources(a), a.checkSideFiles()); err != nil {
		return err
	}
	if err := a.Options.Check(); err != nil {
		return a.fault(string(a.Operator), "%v", err)
	}
	switch a.Operator {
	case Read:
		return a.checkInput()
	case Job:
		return s.checkJob(a)
	case SRQuery, MRQuery:
		return s.checkQuery(a)
	case Loop:
		return s.checkLoop(a)
	default:
		return a.checkOperator()
	}
}

func (s scope) checkSources(a *Activity) error {
	all := slices.Concat(a.From, a.With)
	for i, name := range all {
		key := "from"
		if i >= len(a.From) {
			key = "with"
		}
		needsFields := isQuery(a.Operator) || a.Operator.RunsOnTuples() && key == "from"
		switch source := s[name]; {
		case source == nil:
			return a.fault(key, "%v", s.lacks(name))
		case slices.Contains(all[:i], name) && (key == "from" || isQuery(a.Operator) || slices.Contains(all[len(a.From):i], name)):
			return a.fault(key, "%s is named twice", name)
		case needsFields && source.Fields == nil:
			return a.fault(key, "%s has no fields, and a %s needs them; declare them at line %d", name, a.Operator, source.line)
		case key == "with" && source.Fields == nil && source.Operator == Read:
			return a.fault(key, "%s is an input with no fields; declare them, or give its path under files", name)
		}
	}
	if len(a.From) > 0 {
		a.In = s[a.From[0]].Fields
	}
	switch {
	case a.Operator == Read, a.Operator == Job && (a.Options.Tasks > 0) == (len(a.From) == 0):
	case a.Operator == Job:
		return a.fault("from", "a job has either from, which names the relations that it reads, or a number of tasks")
	case len(a.From) == 0:
		return a.fault("", "it needs from, which names the relation that it reads")
	case a.Operator == MRQuery && len(all) < 2:
		return a.fault("from", "an mr-query reads several relations; for one, use sr-query")
	case a.Operator == SRQuery && len(all) > 1:
		return a.fault("from", "an sr-query reads one relation; for several, use mr-query")
	case a.Operator != MRQuery && len(a.From) > 1:
		return a.fault("from", "a %s reads one relation; join them with mr-query, or give the others under with", a.Operator)
	}
	return nil
}

func (a *Activity) checkSideFiles() error {
	seen := slices.Clone(a.With)
	for _, p := range a.SideFiles {
		if seen = append(seen, p.Base()); slices.Contains(seen[:len(seen)-1], p.Base()) {
			return a.fault("files", "its program would see two files called %s", p.Base())
		}
	}
	if !isQuery(a.Operator) && (slices.Contains(seen, "tmp") || slices.Contains(seen, "in")) {
		return a.fault("with", "its program has the folders /tmp and /in, so no file that it is given can have either name")
	}
	return nil
}

func (s scope) checkLoop(a *Activity) (err error) {
	loop := a.Loop
	a.Fields = a.In
	inner := s.with(loop.Activities)
	if loop.Activities, err = inner.checkAll(loop.Activities); err != nil {
		return err
	}
	own := scope{}.with(loop.Activities)
	switch next := own[loop.Next]; {
	case next == nil:
		return a.fault("next", "in the loop, %v", own.lacks(loop.Next))
	case !slices.EqualFunc(a.Fields, next.Fields, sameField):
		return a.fault("next", "%s must have the fields that the loop starts from, %v, and has %v", next.Name, a.Fields, next.Fields)
	case loop.Until != nil && own[loop.Until.Activity] == nil:
		return a.fault("until", "in the loop, %v", own.lacks(loop.Until.Activity))
	case !slices.ContainsFunc(loop.Activities, func(b *Activity) bool { return slices.Contains(b.Needs(), a.Name) }):
		return a.fault("loop", "no activity reads %s, which is what the round before has given, so every round would be the same", a.Name)
	case loop.Until != nil:
		own[loop.Until.Activity].counted = true
	}
	return nil
}
