package shuffle

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/motley/motley/internal/record"
)

func linesOf(text []byte) (b record.Batch) {
	for line := range bytes.SplitSeq(text, []byte("\n")) {
		b = b.Append(line, len(record.FirstFields(line, 1)))
	}
	return b
}

const someLines = "b\t2\na\t1\n\nb\t1\nabcdefghijklmnopq\na\x00\n"

func FuzzAFileIsReadRightOrRefused(f *testing.F) {
	f.Add([]byte(someLines), uint8(2), uint16(0), []byte{}, uint16(0))
	f.Add([]byte(someLines), uint8(2), uint16(slotSize), make([]byte, slotSize), uint16(0))
	f.Add([]byte(someLines), uint8(0), uint16(40), []byte("x"), uint16(1))
	f.Fuzz(func(t *testing.T, text []byte, more uint8, at uint16, patch []byte, cut uint16) {
		p, file := ByHash(1+int(more%8), 0), tempFile(t)
		want := make([]record.Batch, p.count)
		for r := range linesOf(text).All() {
			i := p.partition(r.Key())
			want[i] = append(want[i], r...)
		}
		writeFile(t, file, p, 64*p.count, linesOf(text))
		good, err := os.ReadFile(file.Name())
		must(t, err)
		data := bytes.Clone(good[:max(len(good)-int(cut), 0)])
		copy(data[min(int(at), len(data)):], patch)

		got, err := readFile(data, p.count)
		if errors.Is(err, ErrDamaged) && !bytes.Equal(data, good) {
			return
		}
		if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}

// What comes from another node is used as records, whose methods trust their sizes.
func FuzzAStreamGivesWholeRecords(f *testing.F) {
	var good bytes.Buffer
	if err := Send(&good, record.Batches(linesOf([]byte(someLines)), linesOf(nil))); err != nil {
		f.Fatal(err)
	}
	f.Add(good.Bytes())
	f.Add(good.Bytes()[:good.Len()-1])
	f.Add([]byte("\x01\x00\x00\x00x\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var batches []record.Batch
		err := record.Each(NewReceiver(bytes.NewReader(stream)), func(b record.Batch) error {
			batches = append(batches, slices.Clone(b))
			_, err := b.Check()
			return err
		})
		if errors.Is(err, ErrDamaged) {
			return
		}
		var again bytes.Buffer
		if err = errors.Join(err, Send(&again, record.Batches(batches...))); err != nil || !bytes.HasPrefix(stream, again.Bytes()) {
			t.Errorf("got %q, %v", batches, err)
		}
	})
}

func FuzzSortingAgreesWithAPlainSort(f *testing.F) {
	f.Add(bytes.Repeat([]byte(someLines), 20), false)
	f.Add([]byte(someLines), true)
	f.Fuzz(func(t *testing.T, text []byte, withValues bool) {
		order := map[bool]Order{false: ByKey, true: ByKeyAndValue}[withValues]
		s := NewSorter(order, nil, 1<<10, func() (File, error) { return tempFile(t), nil })
		must(t, errors.Join(s.Put(linesOf(text)), s.Close()))
		if got, err := drain(s.Sorted()); err != nil || !bytes.Equal(got, plainSort(linesOf(text), order)) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
