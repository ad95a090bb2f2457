package worker

import (
	"io"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
)

// A worker that a guest has taken over may say anything. It can falsify its own task's
// result, but must not make its agent or the manager act on anything else.

// A breach is something that a worker should not have said.
type breach string

func (b breach) Error() string { return "the worker process was stopped for reporting " + string(b) }

// vet returns a breach if no honest worker would give r in reply to req.
func (r *reply) vet(req *Request) error {
	switch {
	case !slices.Contains([]wire.Outcome{wire.Succeeded, wire.Failed, wire.Lost, wire.InputLost}, r.Outcome):
		return breach("an unknown outcome")
	case r.BadCache != "" && !slices.ContainsFunc(req.Task.Settings.Modules, func(m plan.Module) bool { return m.Digest == r.BadCache }):
		return breach("a module that is not its own")
	case r.Outcome == wire.InputLost && !req.reads(r.Missing):
		return breach("an input that is not its own")
	case r.Outcome == wire.Succeeded && !r.Task.Fits(req.Task):
		return breach("a result that does not fit its task")
	}
	return nil
}

func (r *Request) reads(a plan.AttemptID) bool {
	return 0 <= a.Index && a.Index < len(r.Sources[a.Stage].Attempts) && a == r.attemptOf(a.Stage, a.Index)
}

// mostMessageBytes leaves room for what the agent adds to a reply before passing it on.
const mostMessageBytes = wire.MaxMessageBytes - 1<<20

// A ration reads a worker's messages, each up to a size.
type ration struct{ io.LimitedReader }

func (r *ration) renew() { r.N = mostMessageBytes }

func (r *ration) Read(p []byte) (int, error) {
	if r.N <= 0 {
		return 0, breach("more than the limit of " + humanize.IBytes(mostMessageBytes))
	}
	return r.LimitedReader.Read(p)
}
