package task

import (
	"slices"

	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/protocol"
	"github.com/motley/motley/internal/record"
	"github.com/motley/motley/internal/shuffle"
)

// withCombiners returns a sink that combines records on their way to out.
func (a *attempt) withCombiners(out record.Sink) record.Sink {
	for i, p := range slices.Backward(a.Work.Combiners) {
		if p.IsGuest() {
			out = a.newGuestCombiner(p, out)
		} else {
			seed := a.derive(forTable, uint64(i))
			out = p.Builtin.NewCombiner(builtin.Combining{Seed: le.Uint64(seed[:]), Memory: a.mem, BufferBytes: a.Settings.BufferBytes, Reject: a.reject}, out)
		}
	}
	return out
}

// A guestCombiner runs a fresh guest over each bufferful of sorted records.
// What it emits is partitioned and sorted anew, so it may change keys.
type guestCombiner struct {
	*shuffle.Buffer
	out record.Sink
}

func (a *attempt) newGuestCombiner(p plan.Program, out record.Sink) guestCombiner {
	combine := func(sorted record.Source) error {
		return a.runGuest(p, protocol.Combine, sorted, func(b record.Batch, _ int) error { return out.Put(b) })
	}
	return guestCombiner{shuffle.NewBuffer(a.Work.Order, a.mem, a.Settings.BufferBytes, combine), out}
}

func (c guestCombiner) Close() error {
	if err := c.Flush(); err != nil {
		return err
	}
	return c.out.Close()
}
