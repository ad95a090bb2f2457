package record

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
)

func TestTextSurvivesAnyWriteSize(t *testing.T) {
	const text = "a\nb\t\nc\td\te\n\n\tf\r\nlast"
	for fields, wantKeys := range map[int][]string{1: {"a", "b", "c", "", "", "last"}, 2: {"a", "b\t", "c\td", "", "\tf\r", "last"}} {
		for size := 1; size <= len(text); size++ {
			var all Batch
			w := NewTextWriter(fields, func(b Batch) error {
				all = append(all, b...)
				return nil
			})
			for piece := range slices.Chunk([]byte(text), size) {
				if _, err := w.Write(piece); err != nil {
					t.Fatal(err)
				}
			}
			if err := w.Close(); err != nil {
				t.Fatal(err)
			}
			var keys []string
			for r := range all.All() {
				keys = append(keys, string(r.Key()))
			}
			back, err := io.ReadAll(NewReader(Batches(nil, all), AppendText))
			if string(back) != text+"\n" || !slices.Equal(keys, wantKeys) || err != nil {
				t.Fatalf("%d fields, writes of %d: got %q with keys %q, %v", fields, size, back, keys, err)
			}
		}
	}
}

func TestTextPastTheLimitIsRefused(t *testing.T) {
	w := NewTextWriter(1, func(Batch) error { return nil })
	if _, err := w.Write(bytes.Repeat([]byte("x"), MaxSize)); err != nil {
		t.Fatal(err)
	}
	if _, err := w.Write([]byte("x\n")); !errors.Is(err, ErrTooLong) {
		t.Errorf("got %v", err)
	}
}

func TestCheck(t *testing.T) {
	good := Batch(nil).AppendPair([]byte("key"), []byte("value")).Append([]byte("k"), 1)
	if n, err := good.Check(); n != 2 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
	for name, bad := range map[string]Batch{
		"cut line":     good[:len(good)-1],
		"cut header":   good[:len(good)-2],
		"key too long": Batch(nil).Append([]byte("k"), 2),
		"huge":         Batch(nil).appendHeader(0, 1<<32-1),
	} {
		if _, err := bad.Check(); err == nil {
			t.Errorf("%s passed", name)
		}
	}
}
