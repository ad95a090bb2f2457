package task

import (
	"path"
	"slices"
	"strings"

	"github.com/motley/motley/internal/plan"
)

// Fits reports whether a successful attempt of t could have given r, as far as others rely on
// it for paths and indexes.
func (r Result) Fits(t plan.Task) bool {
	data, _ := t.Input(plan.Data)
	findings := 0
	if t.Work.Kind == plan.Survey {
		findings = len(data.Split)
	}
	strayBatch := func(b plan.Batch) bool { return b.Piece < 0 || b.Piece >= len(data.Split) }
	strayFile := func(m Made) bool { // whose name becomes a path in the user's output folder
		return m.Number < 0 || m.Number >= MaxMade || !strings.HasPrefix(m.Name, MadePrefix) || path.Clean(m.Name) != m.Name
	}
	return len(r.Findings) == findings && len(r.Made) <= MaxMade && len(r.Stats.Skips) <= MaxSkips &&
		!slices.ContainsFunc(r.Batches, strayBatch) && !slices.ContainsFunc(r.Made, strayFile)
}
