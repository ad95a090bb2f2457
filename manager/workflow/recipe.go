package workflow

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/motley/motley/internal/flow"
	"github.com/motley/motley/internal/input"
)

// recipeVersion must grow when the same recipe would give another result, or a memo changes shape.
const recipeVersion = 1

// A recipe has a digest of each thing that a result depends on, under the words that
// tell a user of a change to it.
type recipe map[string]string

// sum returns a digest of plain values. Maps print in the order of their keys.
func sum(values ...any) string {
	h := sha256.New()
	fmt.Fprintf(h, "%d %#v", recipeVersion, values)
	return fmt.Sprintf("%x", h.Sum(nil)[:16])
}

// contents returns a digest of files' names and bytes, wherever and whenever they were stored.
func contents(files ...input.File) string {
	var facts []string
	for _, f := range files {
		facts = append(facts, f.Name, f.Digest)
	}
	return sum(facts)
}

func (r Relation) digest() string {
	return sum(contents(r.Parts...), contents(r.Files...), r.format)
}

// add adds to a facet, which several activities of a chain may have.
func (r recipe) add(facet, digest string) { r[facet] = sum(r[facet], digest) }

// addFiles names each file, unless they are too many to remember.
func (r recipe) addFiles(facet string, files []input.File) {
	const most = 1000
	r.add(facet, contents(files...))
	for _, f := range files[:min(len(files), most)] {
		r.add(filePrefix+f.Name, f.Digest)
	}
}

const filePrefix, chainFacet = "the file ", "its chain"

// recipes returns all that the chain's result depends on. Each activation depends on
// the first, and on its own share of what the second stands for.
func (x *execution) recipes() (shared, divided recipe) {
	shared, divided = recipe{"its round": sum(x.round)}, recipe{}
	for _, a := range x.chain {
		shared.add("its definition", definition(a))
		shared.add(chainFacet, sum(a.Name, a.Gives))
		shared.add("its arguments", sum(a.Options.Args))
		shared.add("its variables", sum(a.Options.Env))
		shared.add("the seed", sum(*a.Options.Seed))
		for _, p := range a.Programs() {
			if path := p.Module.Text; path != "" {
				shared.add("the module "+path, x.module(p.Module).Contents())
			}
		}
		for _, p := range a.SideFiles {
			shared.addFiles("its side files", x.Sources.Files[flow.SideFileNeed.Key(p.Key())])
		}
		if a.Query != nil {
			shared.add("its parameters", sum(a.Query.Parameters, a.Query.Texts))
		}
		for _, name := range a.With {
			x.addInput(shared, name)
		}
	}
	if in := x.chain[0].Input; in != nil && in.Paths != nil {
		divided.addFiles("its files", slices.Concat(x.source.Parts, x.source.Files))
	} else if in != nil {
		divided.add("its rows", contents(x.source.Parts...))
		divided.addFiles("its files", x.source.Files)
	}
	for _, name := range x.chain[0].From {
		x.addInput(divided, name)
	}
	return shared, divided
}

func (x *execution) addInput(r recipe, name string) {
	in := x.inputs[name]
	if r.add("the relation "+name, in.digest()); in.raw {
		r.addFiles("the relation "+name, in.Parts)
	}
}

// definition leaves out what other facets cover, and what cannot change a result.
func definition(activity *flow.Activity) string {
	a := *activity
	a.Static, a.Passed, a.SideFiles = false, nil, nil
	o := &a.Options
	o.Args, o.Env, o.Seed, o.MemoryBytes, o.TimeoutSeconds, o.TempBytes, o.MaxOutputBytes = nil, nil, nil, 0, 0, 0, 0
	if a.Job == nil || a.Job.Combine == (flow.Program{}) && a.Program == (flow.Program{}) {
		o.BufferBytes = 0 // which decides only what a guest's combiner sees together
	}
	if a.Input != nil {
		a.Input = &flow.Input{Format: a.Input.Format}
	}
	if a.Query != nil {
		q := *a.Query
		q.Parameters, q.Texts, a.Query = nil, nil, &q
	}
	text, _ := json.Marshal(a) // it is plain data, from a file of valid UTF-8
	return sum(string(text))
}

// changes says how r differs from an earlier recipe.
func (r recipe) changes(earlier recipe) string {
	const most = 3
	var files, others []string
	all := maps.Clone(r)
	maps.Copy(all, earlier)
	for _, facet := range slices.Sorted(maps.Keys(all)) {
		list, verb := &others, " changed"
		if strings.HasPrefix(facet, filePrefix) {
			list = &files
		}
		switch {
		case r[facet] == earlier[facet]:
			continue
		case r[facet] == "":
			verb = " is gone"
		case earlier[facet] == "":
			verb = " is new"
		}
		*list = append(*list, facet+verb)
	}
	if len(files) > 0 { // which says more
		others = slices.DeleteFunc(others, func(s string) bool { return s == "its files changed" || s == "its side files changed" })
	}
	if len(files) > most {
		files = append(files[:most], fmt.Sprintf("and %d more files", len(files)-most))
	}
	return strings.Join(append(others, files...), ", ")
}
