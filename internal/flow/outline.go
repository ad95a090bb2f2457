package flow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/motley/motley/internal/api"
)

// Outline returns the plan as people are shown it.
func (f *Flow) Outline() (steps []api.Planned) {
	for _, a := range f.Activities {
		steps = append(steps, f.outline(a, ""))
		for _, inner := range a.body() {
			steps = append(steps, f.outline(inner, a.Name))
		}
	}
	return steps
}

func (f *Flow) outline(a *Activity, loop string) api.Planned {
	p := api.Planned{Name: a.Name, Operator: string(a.Operator), Loop: loop, From: a.From, With: a.With, Gives: a.Gives, Fields: a.Fields, Streams: a.Streams}
	note := func(when bool, format string, args ...any) {
		if when {
			p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
		}
	}
	var runs []string
	for _, program := range a.Programs() {
		runs = append(runs, program.String())
	}
	if a.Input != nil {
		for _, path := range slices.Concat(a.Input.Paths, a.Input.Files) {
			runs = append(runs, path.Text)
		}
	}
	p.Runs = strings.Join(runs, ", ")
	note(len(a.By) > 0, "by %s", strings.Join(a.By, ", "))
	note(a.Passed != nil, "moved ahead of %s", strings.Join(a.Passed, " and "))
	note(a.Streams, "first tuple first")
	note(a.Tuples > 0, "%d at a time", a.Tuples)
	note(a.Static, "static dispatch")
	if l := a.Loop; l != nil {
		p.Next = l.Next
		if note(true, "up to %d rounds", l.Limit); l.Until != nil {
			note(true, "until %v", l.Until)
		}
	}
	for _, o := range f.Outputs {
		if o.Relation == a.Gives {
			p.Output = o.Path.Text
		}
	}
	return p
}

func (c Condition) String() string {
	return fmt.Sprintf("%s.%s %s %d", c.Activity, c.Counter, c.Comparison, c.Number)
}
