package workflow

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/flow"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/task"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/core"
)

// An execution is one chain of activities in one round.
type execution struct {
	*Driver
	chain  flow.Chain
	round  int
	inputs map[string]*result
	source Relation // of an input: the user's files

	shared string // a digest of what each activation depends on, besides its own input
}

// A result is what a chain has given.
type result struct {
	Relation
	figures
	raw bool // its parts are the user's own files
}

// figures are what people are told of a result.
type figures struct {
	Activations int
	Counters    map[string]int64
	Skipped     int64
	Skips       []task.Skip

	kept int // of the activations, from earlier runs
}

// A memo is a result as it is remembered. The files that it has only passed on are found
// again among the inputs, which may since have been stored anew.
type memo struct {
	Parts, Made []input.File
	Named       []string
	Tuples      int64
	Figures     figures
}

// run gives the chain's result, and keeps its rows in the catalog up to date.
func (x *execution) run(ctx context.Context) (r result, err error) {
	last := x.chain.Last()
	if last.Operator == flow.Read {
		x.source = x.sourceOf(last)
	}
	row := catalog.Activity{Run: x.Run.ID, Activity: api.Activity{Round: x.round, State: api.Running, Started: time.Now()}}
	switch {
	case last.Operator == flow.Loop:
		if err = x.record(row); err == nil {
			r, row.Reason, err = x.loop(ctx)
		}
	case last.Operator == flow.Read && last.Fields == nil:
		r = result{Relation: x.source, raw: true}
	default:
		r, err = x.reuseOrMake(ctx, &row)
		r.format = last.Format()
	}
	if interrupted(err) {
		return r, err
	}
	if state, _ := core.Outcome(err); row.State == api.Running || err != nil {
		if row.State = state; ctx.Err() != nil && err != nil {
			row.State = api.Cancelled
		}
	}
	row.Ended, row.Tuples, row.Bytes = time.Now(), r.Tuples, r.size()
	row.Activations, row.Kept, row.Counters, row.Skipped, row.Skips = r.Activations, r.kept, r.Counters, r.Skipped, r.Skips
	if err == nil && !r.raw {
		parts, made := r.Published()
		row.Relation = catalog.NewBlob(Relation{Parts: parts, Files: made})
	}
	return r, cmp.Or(x.blame(err), x.record(row))
}

var advisesFlag = regexp.MustCompile(`(\b(give|see|with|in|raise|lower)|;) --[a-z]`)

// blame names the activity in an error, unless a step or an inner activity has.
func (x *execution) blame(err error) error {
	named := func(a *flow.Activity) bool { return strings.HasPrefix(err.Error(), a.Name+": ") }
	switch {
	case err == nil || err == x.fail(nil): //nolint:errorlint // the very same
		return err
	case !slices.ContainsFunc(x.chain, named):
		err = fmt.Errorf("%s: %w", x.chain.Last().Name, err)
	}
	if advisesFlag.MatchString(err.Error()) {
		err = fmt.Errorf("%w; in a workflow, such a flag is a key of the input or activity", err)
	}
	if x.round > 0 {
		return fmt.Errorf("in round %d, %w", x.round, err)
	}
	return err
}

// record gives each activity of the chain a row. The last has the figures for all.
func (x *execution) record(row catalog.Activity) error {
	last := x.chain.Last()
	return x.Catalog.Update(func(tx *catalog.Tx) error {
		for _, a := range x.chain {
			own := row
			if a != last {
				own = catalog.Activity{Run: row.Run, Activity: api.Activity{Round: row.Round, State: row.State, Started: row.Started, Ended: row.Ended, Into: last.Name}}
			}
			own.Name, own.Operator, own.Gives = a.Name, string(a.Operator), a.Gives
			tx.PutActivity(own)
		}
		return nil
	})
}

func (x *execution) reuseOrMake(ctx context.Context, row *catalog.Activity) (result, error) {
	all, divided := x.recipes()
	x.shared = sum(all)
	for facet, digest := range divided {
		all.add(facet, digest)
	}
	row.Recipe, row.State = catalog.NewBlob(all), api.Reused
	return x.remember(sum(all), func() (m memo, err error) {
		if row.Reason, err = x.explain(all); err != nil {
			return m, err
		}
		row.State = api.Running
		if err := x.record(*row); err != nil {
			return m, err
		}
		return x.make(ctx)
	})
}

// explain says why there is nothing to reuse.
func (x *execution) explain(now recipe) (string, error) {
	return catalog.Get(x.Catalog, func(tx *catalog.Tx) (string, error) {
		var earlier recipe
		stored, run, state := tx.LastRecipe(x.Run, x.chain.Last().Name, x.round)
		switch {
		case x.Fresh:
			return "a fresh run was asked for", nil
		case run == 0:
			return "it is new", nil
		case !stored.Decode(&earlier) || earlier[chainFacet] != now[chainFacet]:
			return "its place in the plan changed", nil
		case !maps.Equal(now, earlier):
			return now.changes(earlier), nil
		case state != api.Succeeded && state != api.Reused:
			return fmt.Sprintf("run %d did not finish it", run), nil
		}
		return fmt.Sprintf("its result from run %d is no longer kept whole", run), nil
	})
}

// remember returns the result that is kept under key, or else makes and keeps it.
func (x *execution) remember(key string, create func() (memo, error)) (result, error) {
	found, err := recall[memo](x.Driver, []string{key})
	if err != nil {
		return result{}, err
	}
	if m := found[0]; m != nil {
		m.Figures.kept = m.Figures.Activations
		return x.resolve(*m)
	}
	m, err := create()
	if err != nil {
		return result{figures: m.Figures}, err
	}
	r, err := x.resolve(m)
	if err == nil {
		err = x.Catalog.Update(func(tx *catalog.Tx) error { tx.PutMemo(x.Run, key, catalog.NewBlob(m), time.Now()); return nil })
	}
	return r, err
}

func (m memo) files() []input.File { return slices.Concat(m.Parts, m.Made) }

// recall returns the memo under each key, or nil if there is none whose files are whole.
func recall[M interface{ files() []input.File }](d *Driver, keys []string) ([]*M, error) {
	memos := make([]*M, len(keys))
	var files []input.File
	err := d.Catalog.View(func(tx *catalog.Tx) error {
		for i, key := range keys {
			var m M
			if stored, by := tx.Memo(d.Run.Owner, key); (!d.Fresh || by == d.Run.ID) && stored.Decode(&m) {
				memos[i], files = &m, append(files, m.files()...)
			}
		}
		return nil
	})
	if err != nil || len(files) == 0 {
		return memos, err
	}
	found := slices.Clone(memos)
	d.Catalog.Queue(func(tx *catalog.Tx) error {
		for i, m := range found {
			if m != nil {
				tx.UseMemo(d.Run.Owner, keys[i], time.Now())
			}
		}
		return nil
	})
	whole, err := d.Site.Claim(files)
	for i, m := range memos {
		if m != nil && err == nil {
			n := len((*m).files())
			if slices.Contains(whole[:n], false) {
				memos[i] = nil
			}
			whole = whole[n:]
		}
	}
	return memos, err
}

// resolve finds the files that a result's tuples name among those of the inputs.
func (x *execution) resolve(m memo) (result, error) {
	inputs, files := []Relation{x.source}, slices.Clone(m.Made)
	for _, in := range x.inputs {
		inputs = append(inputs, in.Relation)
	}
	for _, name := range m.Named {
		var found input.File
		for _, in := range inputs {
			f, has := in.file(name)
			if has && found.Digest != "" && found.Digest != f.Digest {
				return result{}, fmt.Errorf("its inputs have two different files called %.200q; give them by absolute paths", name)
			}
			found = cmp.Or(found, f)
		}
		if files = append(files, found); found.Name == "" {
			return result{}, fmt.Errorf("a field of type file holds %.200q, which is none of the files in its inputs", name)
		}
	}
	return result{Relation: Relation{Parts: m.Parts, Files: sortedByName(files), Tuples: m.Tuples}, figures: m.Figures}, nil
}

// sourceOf returns what an input reads.
func (d *Driver) sourceOf(a *flow.Activity) Relation {
	named := slices.Clone(d.Sources.Files[flow.NamedNeed.Key(a.Name)])
	return Relation{Parts: d.Sources.Files[flow.InputNeed.Key(a.Name)], Files: sortedByName(named), format: a.Input.Format}
}
