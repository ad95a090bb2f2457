package record

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"testing"
)

func FuzzACheckedBatchIsWholeRecords(f *testing.F) {
	good := Batch(nil).AppendPair([]byte("key"), []byte("value")).Append([]byte("k"), 1)
	f.Add([]byte(good))
	f.Add([]byte(good[:len(good)-1]))
	f.Add([]byte(Batch(nil).Append([]byte("k"), 2)))
	f.Fuzz(func(t *testing.T, data []byte) {
		count, err := Batch(data).Check()
		if err != nil {
			return
		}
		var again Batch
		for r := range Batch(slices.Clip(data)).All() {
			again, count = again.AppendParts(r.Key(), r.Rest()), count-1
		}
		if count != 0 || !bytes.Equal(again, data) {
			t.Errorf("its records make %q, and the count is out by %d", again, count)
		}
	})
}

// plainRecords is what a TextWriter makes of text.
func plainRecords(text, separator string, keyFields int) (b Batch) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSuffix(line, "\n"); separator != "" {
			line = strings.TrimSuffix(line, "\r")
		}
		between := cmp.Or(separator, "\t")
		fields := strings.Split(line, between)
		n := min(keyFields, len(fields))
		if key := strings.Join(fields[:n], between); separator == "" {
			b = b.Append([]byte(line), len(key))
		} else {
			b = b.AppendPair([]byte(key), []byte(strings.Join(fields[n:], between)))
		}
	}
	return b
}

func FuzzTextIsCutAsAWholeWouldBe(f *testing.F) {
	f.Add("a\nb\t\nc\td\te\n\n\tf\r\nlast", "", uint8(1), uint8(2))
	f.Add("a::b:::c\r\n::\nd", "::", uint8(1), uint8(0))
	f.Fuzz(func(t *testing.T, text, separator string, moreKeyFields, writeSize uint8) {
		var got Batch
		keyFields := 1 + int(moreKeyFields)
		w := NewTextWriter(keyFields, func(b Batch) error {
			got = append(got, b...)
			return nil
		})
		if separator != "" {
			w.Separator = []byte(separator)
		}
		for piece := range slices.Chunk([]byte(text), 1+int(writeSize)) {
			if _, err := w.Write(piece); err != nil {
				t.Fatal(err)
			}
		}
		if err, want := w.Close(), plainRecords(text, separator, keyFields); err != nil || !bytes.Equal(got, want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}
