package campaign

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// A ledger counts what is done, and keeps what is wrong. It is safe for concurrent use.
type ledger struct {
	log *slog.Logger

	untroubled context.Context // ends at the first problem
	alarm      context.CancelFunc

	mu       sync.Mutex
	counts   map[string]int64
	problems []error
}

func newLedger(t *testing.T) *ledger {
	t.Helper()
	file := must(os.Create(filepath.Join(t.ArtifactDir(), "campaign.log")))
	t.Cleanup(func() { file.Close() })
	l := &ledger{log: slog.New(slog.NewTextHandler(file, nil)), counts: map[string]int64{}}
	l.untroubled, l.alarm = context.WithCancel(t.Context())
	return l
}

func (l *ledger) count(what string, n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[what] += int64(n)
}

// expect notes an error that no fault excuses.
func (l *ledger) expect(err error) {
	if err != nil {
		l.log.Error("problem", "error", err)
		l.mu.Lock()
		defer l.mu.Unlock()
		l.problems = append(l.problems, err)
		l.alarm()
	}
}

// patience is far longer than any fault, and than a busy machine needs.
const patience = 5 * time.Minute

const succeeded, failed = "operations that succeeded: ", "operations that failed: "

// try does an operation. Among faults it may fail, but it must not hang.
func (l *ledger) try(ctx context.Context, kind, subject string, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	started := time.Now()
	err := do(ctx)
	if err == nil {
		l.count(succeeded+kind, 1)
		return nil
	}
	l.count(failed+kind, 1)
	l.log.Warn("failed", "operation", kind, "subject", subject, "after", time.Since(started), "error", err)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		l.expect(fmt.Errorf("%s %s hung: %w", kind, subject, err))
	}
	return err
}

// expectProgress keeps a cluster from passing by refusing its work.
func (l *ledger) expectProgress() {
	for _, kind := range []string{"name", "put", "get", "job"} {
		if good, bad := l.counts[succeeded+kind], l.counts[failed+kind]; good <= bad || good < *faultCount/25 {
			l.expect(fmt.Errorf("too little progress: %d of %d %s operations succeeded", good, good+bad, kind))
		}
	}
}

func (l *ledger) summary() string {
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(l.counts)) {
		fmt.Fprintf(&text, "%12d  %s\n", l.counts[what], what)
	}
	return text.String()
}
