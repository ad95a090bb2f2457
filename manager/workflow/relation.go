package workflow

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/flow"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/output"
	"github.com/motley/motley/internal/task"
	"github.com/motley/motley/manager/catalog"
)

// A Relation is files of tuples.
type Relation struct {
	Parts  []input.File
	Files  []input.File // that the tuples name, under and in the order of those names
	Tuples int64

	format input.Format
}

// filled returns the parts that have tuples.
func (r Relation) filled() []input.File {
	return slices.DeleteFunc(slices.Clone(r.Parts), func(f input.File) bool { return f.Size == 0 })
}

func (r Relation) size() (bytes int64) {
	for _, f := range r.Parts {
		bytes += f.Size
	}
	return bytes
}

func (r Relation) file(name string) (input.File, bool) {
	i, found := slices.BinarySearchFunc(r.Files, name, func(f input.File, name string) int { return strings.Compare(f.Name, name) })
	if !found {
		return input.File{}, false
	}
	return r.Files[i], true
}

func sortedByName(files []input.File) []input.File {
	slices.SortFunc(files, func(a, b input.File) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(files, func(a, b input.File) bool { return a.Name == b.Name })
}

// Published returns what an output folder holds of r, each under its name there: at
// least one part, and the files that programs have made.
func (r Relation) Published() (parts, made []input.File) {
	if parts = r.filled(); len(parts) == 0 {
		parts = []input.File{{Digest: layout.EmptyDigest}}
	}
	for i := range parts {
		parts[i].Name = output.PartName(i, len(parts))
	}
	for _, f := range r.Files {
		if strings.HasPrefix(f.Name, task.MadePrefix) && path.Clean(f.Name) == f.Name && filepath.IsLocal(f.Name) {
			made = append(made, f)
		}
	}
	return parts, made
}

// Find returns a relation that a run has completed.
func Find(tx *catalog.Tx, run api.Run, q api.RelationQuery) (r Relation, _ error) {
	stored, complete := tx.Relation(q)
	if stored.Decode(&r) {
		return r, nil
	}
	var names []string
	for _, p := range run.Plan {
		into := slices.IndexFunc(run.Plan, func(next api.Planned) bool { return next.Streams && next.From[0] == p.Gives })
		switch names = append(names, p.Name); {
		case p.Name == q.Name && !slices.ContainsFunc(run.Plan, func(other api.Planned) bool { return other.Gives == q.Name }):
			return r, api.NotFound("%s is never made whole, since a filter has been moved ahead of it; set move-filters: false", q.Name)
		case p.Gives != q.Name:
		case into >= 0:
			return r, api.NotFound("%s is not kept, since it streams into %s; use the strategy first-activity-first", q.Name, run.Plan[into].Name)
		case complete && (p.Operator != string(flow.Read) || p.Fields != nil):
			return r, ErrGone
		case complete:
			return r, api.NotFound("%s is an input with no fields, which is read where it lies", q.Name)
		default:
			return r, api.NotFound("run %d has not completed %s", run.ID, inRound(q.Name, q.Round))
		}
	}
	return r, api.NotFound("run %d has no relation %.80q, only %.500s", run.ID, q.Name, strings.Join(names, ", "))
}

// ErrGone reports a relation whose files have been deleted.
var ErrGone = api.NotFound("the relation is no longer kept; run the workflow again")

func inRound(name string, round int) string {
	if round == 0 {
		return name
	}
	return fmt.Sprintf("%s (round %d)", name, round)
}
