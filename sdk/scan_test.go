package sdk

import (
	"bytes"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// texts yields random texts at many places in memory, the edges of WebAssembly
// pages among them, where the scanners change paths. Package wasm runs these
// tests as a guest too.
func texts() iter.Seq2[*rand.Rand, []byte] {
	return func(yield func(*rand.Rand, []byte) bool) {
		r := rand.New(rand.NewPCG(1, 2))
		memory := bytes.Repeat([]byte("a "), 64<<10)
		alphabets := []string{"ab ,", "abcdefghijklmnopqrstuvwxyz ", strings.Repeat("ab", 60) + " ,", "a \t\n\v\f\r\x00\b\x0e\x1f!\x80\x89\xa0\xff,"}
		for range 5000 {
			size, alphabet := r.IntN(1<<r.IntN(10)), alphabets[r.IntN(len(alphabets))]
			text := memory[(1+r.IntN(14))<<13-r.IntN(size+70):][:size]
			for i := range text {
				text[i] = alphabet[r.IntN(len(alphabet))]
			}
			if !yield(r, text) {
				return
			}
		}
	}
}

func TestWords(t *testing.T) {
	for _, text := range texts() {
		want := bytes.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n\v\f\r", r) })
		got := slices.Collect(Words(text))
		if !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("Words(%q) = %q", text, got)
		}
		if slices.ContainsFunc(got, func(word []byte) bool { return cap(word) > len(word) }) {
			t.Fatalf("appending to a word of %q would change the text", text)
		}
	}
}

func TestFields(t *testing.T) {
	for r, text := range texts() {
		want := bytes.Split(text, []byte(","))
		var got [][]byte
		for _, field := range Fields(text, ',') {
			got = append(got, field)
		}
		if !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("Fields(%q) = %q", text, got)
		}
		n := r.IntN(len(want) + 1)
		if field, ok := Field(text, ',', n); ok != (n < len(want)) || ok && !bytes.Equal(field, want[n]) {
			t.Fatalf("Field(%q, %d) = %q, %t", text, n, field, ok)
		}
	}
}

func TestContains(t *testing.T) {
	for r, text := range texts() {
		needle := text[r.IntN(len(text)+1):]
		needle = bytes.Clone(needle[:min(len(needle), r.IntN(24))])
		if len(needle) > 0 && r.IntN(2) == 0 {
			needle[r.IntN(len(needle))] = 'b'
		}
		if got := Contains(text, needle); got != bytes.Contains(text, needle) {
			t.Fatalf("Contains(%q, %q) = %t", text, needle, got)
		}
	}
}

func TestEmitIntMatchesItsPlainTwin(t *testing.T) {
	var fast, plain bytes.Buffer
	a, b := newOutput(&fast), newOutput(&plain)
	for r, text := range texts() {
		for word := range Words(text) {
			n := r.Int64N(13) - 2
			a.EmitInt(word, n)
			b.emitInt(word, n)
		}
	}
	a.EmitInt(nil, 1)
	b.emitInt(nil, 1)
	if a.close() != nil || b.close() != nil || !bytes.Equal(fast.Bytes(), plain.Bytes()) {
		t.Error("the outputs differ")
	}
}
