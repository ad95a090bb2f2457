package task

import (
	"cmp"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/motley/motley/internal/plan"
)

// Unless its job sets a limit, each of a task's streams may hold a base amount, and more for each
// byte of input. Printing counts as progress, so nothing else would stop a guest that prints for ever.
const (
	baseLogBytes = 1 << 30
	perInputByte = 100
)

// An allowance counts the bytes of one stream of an attempt.
type allowance struct {
	attempt *attempt
	stream  string
	base    int64
	spent   int64
}

func (a *attempt) allowOutput() *allowance {
	return &allowance{attempt: a, stream: "output", base: plan.BaseOutputBytes}
}

func (a *attempt) allowLog() *allowance {
	return &allowance{attempt: a, stream: "standard error", base: baseLogBytes}
}

func (w *allowance) spend(bytes int) error {
	a := w.attempt
	limit := cmp.Or(a.Settings.OutputBytes, w.base+perInputByte*max(a.fileBytes, a.Stats.InputBytes))
	if w.spent += int64(bytes); w.spent > limit {
		return fmt.Errorf("the task's %s is longer than the limit of %s (see --max-output)", w.stream, humanize.IBytes(uint64(limit)))
	}
	return nil
}

// limit returns a guest's stream that ends the guest once w is spent. No one record is to
// blame for that, so none is skipped.
func (w *allowance) limit(stream io.Writer) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		if err := w.spend(len(p)); err != nil {
			return 0, passOn(err)
		}
		return stream.Write(p)
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
