package journal

import (
	"bytes"
	"log/slog"
	"slices"
	"testing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestEntriesAreWholeAndOldEpochsAreFenced(t *testing.T) {
	store, ctx := must(OpenStore(slog.New(slog.DiscardHandler), t.TempDir(), nil)), t.Context()
	defer store.Close()
	resume := func(after Position) (j *Journal, entries [][]byte, err error) {
		j = must(store.Open(ctx, new(Origin)))
		_, err = j.Resume(ctx, after, func(_ Position, entry []byte) error {
			entries = append(entries, entry)
			return nil
		})
		return j, entries, err
	}
	old, _, _ := resume(0)
	want := [][]byte{[]byte("small"), bytes.Repeat([]byte("large"), maxPartSize), []byte("later")}
	must(old.Append(ctx, want[0]))
	must(old.Append(ctx, want[1]))
	must(0, old.write(ctx, record{firstPart, old.epoch, []byte("cut short")}))

	next, _, _ := resume(0)
	last := must(next.Append(ctx, want[2]))
	if _, err := old.Append(ctx, []byte("stale")); err == nil || next.epoch != old.epoch+1 {
		t.Error("an old epoch can still write")
	}
	if _, got, err := resume(0); err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("replayed %.10q, %v", got, err)
	}

	must(0, next.Trim(ctx, last))
	for after, good := range map[Position]bool{0: false, last: true, last + 100: false} {
		if _, _, err := resume(after); good != (err == nil) {
			t.Errorf("resuming after %d gave %v", after, err)
		}
	}
}
