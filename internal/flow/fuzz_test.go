package flow

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzAWorkflowIsSoundOrRefused(f *testing.F) {
	examples, _ := filepath.Glob("../../examples/*/flow.yaml")
	for _, path := range examples {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	f.Add(head + "  m: {map: m, from: t, adds: {y: float}, drops: n}\n  f: {filter: f, from: m, reads: k}\n  r: {reduce: sum, from: f, by: k, reads: y, adds: {s: float}}")
	f.Add(head + "  a: &a {job: {map: 'fields:k', reduce: 'top:${p}'}, from: t}\n  b: *a\noutputs: {b: out}")
	f.Add("inputs: {r: {rows: [[1, a]], fields: {n: integer, s: text}}}\nactivities: {q: {sr-query: SELECT n FROM r, from: r}}")
	f.Fuzz(func(t *testing.T, text string) {
		flow, err := Parse("f.yaml", []byte(text), nil)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f.yaml:") {
				t.Errorf("the fault has no place: %v", err)
			}
			return
		}
		// Even after the rewrites, each activity follows those that it reads, and finds its fields there.
		given := map[string]*Activity{}
		for _, a := range flow.Activities {
			for _, name := range a.Needs() {
				if given[name] == nil {
					t.Fatalf("%s comes before %s", a.Name, name)
				}
			}
			if given[a.Gives] = a; a.Operator.RunsOnTuples() {
				if lacking := without(a.Reads, given[a.From[0]].Fields.Names()); len(lacking) > 0 {
					t.Errorf("%s reads %v, which %s lacks", a.Name, lacking, a.From[0])
				}
			}
		}
		for _, output := range flow.Outputs {
			if given[output.Relation] == nil {
				t.Errorf("nothing gives the output %s", output.Relation)
			}
		}
	})
}
