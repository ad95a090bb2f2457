package flow

import "slices"

// maxChain limits the guests that a task holds at once, each with its own memory.
const maxChain = 4

// rewrite changes how the workflow is run, but not what it gives.
func (f *Flow) rewrite(moveFilters bool) {
	readers := f.readers()
	for _, a := range f.Activities {
		if a.Loop != nil {
			rewriteScope(a.Loop.Activities, readers, moveFilters)
		}
	}
	rewriteScope(f.Activities, readers, moveFilters)
}

// readers counts all that depends on each relation being as it was declared.
func (f *Flow) readers() map[string]int {
	readers := map[string]int{}
	for _, o := range f.Outputs {
		readers[o.Relation]++
	}
	for a := range f.All() {
		for _, name := range slices.Concat(a.From, a.With) {
			readers[name]++
		}
		if a.Loop != nil {
			readers[a.Loop.Next]++
		}
	}
	return readers
}

func rewriteScope(activities []*Activity, readers map[string]int, moveFilters bool) {
	// source returns the place of the activity that feeds the one at i and nothing else, or -1.
	// One whose counters end a loop stays as it is, or they would change.
	source := func(i int) int {
		if a := activities[i]; a.Operator.RunsOnTuples() && !a.counted && readers[a.From[0]] == 1 {
			return slices.IndexFunc(activities[:i], func(other *Activity) bool {
				return other.Gives == a.From[0] && other.Operator.RunsOnTuples() && !other.counted
			})
		}
		return -1
	}
	for i := range activities {
		for at, before := i, source(i); moveFilters && before >= 0 && canPass(activities[at], activities[before]); at, before = before, source(before) {
			pass(activities[at], activities[before], readers)
			activities[at], activities[before] = activities[before], activities[at]
		}
	}
	chains := map[*Activity]Chain{}
	for i, a := range activities {
		var chain Chain
		if before := source(i); before >= 0 {
			chain = chains[activities[before]]
		}
		if a.Streams = a.Streams && chain != nil && canJoin(chain, a); !a.Streams {
			chain = nil
		}
		chains[a] = append(slices.Clone(chain), a)
	}
}

// canPass reports whether a filter reads only fields that the map before it leaves alone.
func canPass(filter, before *Activity) bool {
	return filter.Operator == Filter && before.Operator == Map && len(without(filter.Reads, before.Keeps())) == 0 &&
		filter.With == nil // which could come later in the order
}

// pass swaps the two. What lies between them is then no relation that the user has declared.
func pass(filter, m *Activity, readers map[string]int) {
	between := filter.Name + ".before." + m.Name
	filter.From, m.From, readers[between] = m.From, []string{between}, 1
	filter.Gives, m.Gives = between, filter.Gives
	filter.In, filter.Passed = m.In, append(filter.Passed, m.Name)
	filter.setFields()
}

// canJoin reports whether a can take its tuples straight from a chain.
func canJoin(chain Chain, a *Activity) bool {
	has := func(is func(*Activity) bool) bool { return slices.ContainsFunc(chain, is) }
	reduces := a.Operator == Reduce
	switch {
	case len(chain) == maxChain || a.Tuples > 0 || a.Static != chain[0].Static:
		return false
	case reduces && (a.NamesFiles() || has(func(other *Activity) bool { return other.Operator == Reduce })):
		return false // a job has one shuffle, and files do not go through it
	case a.NamesFiles() && has(func(other *Activity) bool { return other.Program.Builtin != "" }):
		return false // nor do those that are a built-in's keys
	}
	// Side files share one folder.
	return !has(func(other *Activity) bool {
		return other.SideFiles != nil && (a.SideFiles != nil || a.With != nil) || other.With != nil && a.SideFiles != nil
	})
}

// NamesFiles reports whether the program of an operator on tuples is given any files.
func (a *Activity) NamesFiles() bool { return a.In.Pick(slices.Concat(a.By, a.Reads)).Files() != nil }
