package builtin

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/motley/motley/internal/record"
	"github.com/motley/motley/sdk"
	"github.com/motley/motley/sdk/sdktest"
)

type collector struct{ record.Batch }

func (c *collector) Put(b record.Batch) error {
	c.Batch = append(c.Batch, b...)
	return nil
}

func (*collector) Close() error { return nil }

// reduce passes text through two tables, as a job does, and then r.
func strict(seed uint64, bufferBytes int) Combining {
	return Combining{Seed: seed, BufferBytes: bufferBytes, Reject: func(err error) error { return err }}
}

func reduce(r Name, text string, bufferBytes int) (string, error) {
	var shrunk, out collector
	table := r.NewCombiner(strict(1, bufferBytes), r.AfterCombiner().NewCombiner(strict(2, bufferBytes), &shrunk))
	if _, err := record.NewTextWriter(1, table.Put).Write([]byte(text)); err != nil {
		return "", err
	}
	if err := table.Close(); err != nil {
		return "", err
	}
	var sorted []record.Batch
	for rec := range shrunk.All() {
		sorted = append(sorted, record.Batch(rec))
	}
	slices.SortFunc(sorted, func(a, b record.Batch) int {
		if c := bytes.Compare(a.First().Key(), b.First().Key()); c != 0 {
			return c
		}
		return bytes.Compare(a.First().Rest(), b.First().Rest())
	})
	err := r.AfterCombiner().Reduce(Task{}, record.Batches(sorted...), out.Put)
	return string(record.AppendText(nil, out.Batch)), err
}

func randomValue(r *rand.Rand, kinds int) string {
	switch r.IntN(kinds) {
	case 0:
		return fmt.Sprint(r.IntN(10))
	case 1:
		return fmt.Sprint(r.IntN(2000) - 1000)
	case 2:
		return fmt.Sprintf("%.*f", r.IntN(5), r.Float64()*4-2)
	case 3:
		return []string{"999999999999999999", "-999999999999999999", ".000000000000000001", " +7.\r", "007"}[r.IntN(5)]
	}
	return fmt.Sprintf("%d.%d", r.Int64()-r.Int64(), r.Int64())
}

func TestAgainstPlainTwin(t *testing.T) {
	split := func(line []byte, out *sdk.Output) error {
		key, value, _ := bytes.Cut(line, []byte("\t"))
		out.Emit(key, value)
		return nil
	}
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		reducer := []Name{Sum, Count, Min, Max, Distinct, Mean, "top:3"}[r.IntN(7)]
		keys, kinds, bufferBytes := 1<<r.IntN(14), 1+r.IntN(5), 1<<(7+r.IntN(14))
		var text strings.Builder
		for range r.IntN(1 << (seed % 15)) {
			key := r.IntN(keys)
			fmt.Fprintf(&text, "%s%x%s\t%s\n", strings.Repeat("k", key%19), key/4, "\x00\x00\x00"[:key%4], strings.TrimSuffix(randomValue(r, kinds), "\r"))
		}
		want, wantErr := sdktest.Run(sdk.Job{Map: split, Reduce: sdk.Builtin(reducer)}, text.String())
		if got, err := reduce(reducer, text.String(), bufferBytes); got != want.Output || err != nil || wantErr != nil {
			t.Fatalf("seed %d, %s: got %.200q, %v; want %.200q, %v", seed, reducer, got, err, want.Output, wantErr)
		}
	}
}

func TestSumsAreExact(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("a\t0.1\n", 10):                      "a\t1.0\n",
		strings.Repeat("a\t9223372036854775807\n", 2):       "a\t18446744073709551614\n",
		strings.Repeat("a\t999999999999999999\na\t9\n", 20): "a\t20000000000000000160\n",
		"\n\t\n  \na\t-0.05\r\n\r\n":                        "a\t-0.05\n",
	} {
		if got, err := reduce(Sum, text, 1<<20); got != want || err != nil {
			t.Errorf("sum of %.60q = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestBadValueIsShown(t *testing.T) {
	for _, line := range []string{"a", "a\t", "a\tx", "a\t1e", "a\t1e3e1", "a\t1e38", "a\t1,000", "a\t1.2.3", "a\t-", "a\tNaN", "a\t1\t2", "a\t" + strings.Repeat("9", 39)} {
		for _, r := range []Name{Sum, Min, Max} {
			_, err := reduce(r, "a\t1\n"+line+"\n"+strings.Repeat("a\t1\n", 5), 1<<20)
			if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("%q", line)) {
				t.Errorf("%s of %q: got %v", r, line, err)
			}
		}
	}
}

func BenchmarkTable(b *testing.B) {
	words := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.01, 1, 1e6)
	var batch record.Batch
	for range 1 << 20 {
		batch = batch.AppendPair(fmt.Append(nil, words.Uint64()), one)
	}
	table := Sum.NewCombiner(strict(1, 128<<20), new(collector))
	b.SetBytes(int64(len(batch)))
	for b.Loop() {
		if err := table.Put(batch); err != nil {
			b.Fatal(err)
		}
	}
}
