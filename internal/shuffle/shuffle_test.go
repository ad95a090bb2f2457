package shuffle

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/motley/motley/internal/record"
)

func tempFile(t *testing.T) *os.File {
	t.Helper()
	f, err := os.Create(filepath.Join(t.TempDir(), "f"))
	must(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func drain(src record.Source) (all record.Batch, err error) {
	err = record.Each(src, func(b record.Batch) error {
		all = append(all, b...)
		return nil
	})
	return all, err
}

// randomRecords favours what a radix sort finds hard: shared prefixes, keys that
// are prefixes of others, and the lowest and highest bytes.
func randomRecords(r *rand.Rand, n int) (b record.Batch) {
	alphabet := []string{"a", "ab", "\x00\x01\xff", "abcdefghijklmnop"}[r.IntN(4)]
	shared, longest := strings.Repeat("p", r.IntN(3)*r.IntN(12)), 1<<r.IntN(6)
	text := func() []byte {
		s := []byte(shared)
		for range r.IntN(longest + 1) {
			s = append(s, alphabet[r.IntN(len(alphabet))])
		}
		if r.IntN(500) == 0 {
			s = append(s, strings.Repeat("z", 5000)...)
		}
		return s
	}
	for range n {
		if key := text(); r.IntN(8) == 0 {
			b = b.Append(key, len(key))
		} else {
			b = b.AppendPair(key, text())
		}
	}
	return b
}

func plainSort(b record.Batch, order Order) record.Batch {
	records := slices.Collect(b.All())
	slices.SortStableFunc(records, func(x, y record.Record) int {
		if order == ByKeyAndValue && bytes.Equal(x.Key(), y.Key()) {
			return bytes.Compare(x.Line(), y.Line())
		}
		return bytes.Compare(x.Key(), y.Key())
	})
	return record.Batch(slices.Concat(records...))
}

func TestSorterAgainstPlainSort(t *testing.T) {
	spill, spilled := tempFile(t), 0
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		order, input := Order(r.IntN(2)), randomRecords(r, r.IntN(1<<(seed%15)))
		s := NewSorter(order, nil, 1<<(9+r.IntN(13)), func() (File, error) { return spill, nil })
		must(t, errors.Join(s.Put(input), s.Close()))
		if got, err := drain(s.Sorted()); err != nil || !bytes.Equal(got, plainSort(input, order)) {
			t.Fatalf("seed %d: wrong order, or error %v", seed, err)
		}
		spilled += int(min(s.Spilled(), 1))
	}
	if spilled < 30 {
		t.Errorf("only %d cases spilled", spilled)
	}
}

func writeFile(t *testing.T, f *os.File, p Partitioner, bufferBytes int, b record.Batch) *Writer {
	t.Helper()
	w := NewWriter(f, p, nil, bufferBytes)
	must(t, errors.Join(w.Put(b), w.Close()))
	return w
}

func readFile(f []byte, count int) (partitions []record.Batch, err error) {
	var r Reader
	for i := range count {
		var b record.Batch
		if err = r.Open(bytes.NewReader(f), i); err == nil {
			b, err = drain(&r)
		}
		if err != nil {
			return nil, err
		}
		partitions = append(partitions, b)
	}
	return partitions, nil
}

func roundTrip(t *testing.T, p Partitioner, bufferBytes int, b record.Batch) []record.Batch {
	t.Helper()
	f := tempFile(t)
	writeFile(t, f, p, bufferBytes, b)
	data, err := os.ReadFile(f.Name())
	must(t, err)
	partitions, err := readFile(data, p.count)
	must(t, err)
	return partitions
}

func byRange(t *testing.T, sample record.Batch, count int) Partitioner {
	t.Helper()
	bounds, err := ChooseBounds(record.Batches(plainSort(sample, ByKey)), int64(len(sample)), count)
	must(t, err)
	p, err := ByRange(count, record.Batches(bounds))
	must(t, err)
	return p
}

func TestRangesKeepOneOrder(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 1))
		input := randomRecords(r, r.IntN(2000))
		sample := input
		if seed%3 == 0 {
			sample = randomRecords(r, r.IntN(50)) // a sample may be nothing like the data
		}
		var got record.Batch
		for _, partition := range roundTrip(t, byRange(t, sample, 1+r.IntN(40)), 1<<r.IntN(18), input) {
			got = append(got, plainSort(partition, ByKey)...)
		}
		if !bytes.Equal(got, plainSort(input, ByKey)) {
			t.Fatalf("seed %d: the partitions are not in order", seed)
		}
	}
}

func TestAHotKeyLeavesTheRestBalanced(t *testing.T) {
	var input record.Batch
	for i := range 10_000 {
		input = input.AppendPair([]byte("http://example.org/0"), nil)
		input = input.AppendPair(fmt.Appendf(nil, "http://example.org/%d", 10_000+i), nil)
	}
	for i, partition := range roundTrip(t, byRange(t, input, 11), 1<<20, input)[1:] {
		if n := partition.Count(); n < 900 || n > 1100 {
			t.Errorf("partition %d has %d records, not about 1000", i+1, n)
		}
	}
}

func TestHashKeepsPartitionFieldsTogether(t *testing.T) {
	var input record.Batch
	for i := range 4000 {
		key := fmt.Appendf(nil, "%d\t%d", i%400, i)
		input = input.Append(key, len(key))
	}
	home := map[string]int{}
	for i, partition := range roundTrip(t, ByHash(4, 1), 1<<12, input) {
		if n := partition.Count(); n < 600 || n > 1400 {
			t.Errorf("partition %d has %d of 4000 records", i, n)
		}
		for r := range partition.All() {
			field := string(record.FirstFields(r.Key(), 1))
			if other, seen := home[field]; seen && other != i {
				t.Fatalf("%q is in partitions %d and %d", field, other, i)
			}
			home[field] = i
		}
	}
}

func TestEveryDamagedByteIsNoticed(t *testing.T) {
	f := tempFile(t)
	writeFile(t, f, ByHash(3, 0), 256, randomRecords(rand.New(rand.NewPCG(3, 3)), 30))
	data, err := os.ReadFile(f.Name())
	must(t, err)
	for i := range data {
		data[i] ^= 0x10
		_, flipped := readFile(data, 3)
		data[i] ^= 0x10
		if _, cut := readFile(data[:i], 3); !errors.Is(flipped, ErrDamaged) || !errors.Is(cut, ErrDamaged) {
			t.Fatalf("at byte %d a flipped bit gave %v, and a cut gave %v", i, flipped, cut)
		}
	}
}

func TestDigestFollowsContents(t *testing.T) {
	digest := func(value string) uint64 {
		return writeFile(t, tempFile(t), ByHash(2, 0), 1<<10, record.Batch(nil).AppendPair([]byte("k"), []byte(value))).Digest()
	}
	if a, again, b := digest("a"), digest("a"), digest("b"); a != again || a == b {
		t.Errorf("digests of a, a and b: %x %x %x", a, again, b)
	}
}
