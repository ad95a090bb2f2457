// Count prints each different word of each document, and how often it occurs there.
package main

import (
	"bufio"
	"bytes"
	"log"
	"os"
	"strconv"

	"github.com/motley/motley/sdk"
)

// A tally counts the words of one document. In WebAssembly it is several times as fast as a map.
type tally struct {
	words  [][]byte
	counts []int64
	slots  []int32 // for each hash, one more than the place of its word
}

func (t *tally) count(text []byte) {
	size := 16
	for size < len(text) { // twice the most words that it can have
		size *= 2
	}
	t.words, t.counts, t.slots = t.words[:0], t.counts[:0], append(t.slots[:0], make([]int32, size)...)
	for word := range sdk.Words(text) {
		hash := 0
		for _, c := range word {
			hash = (hash ^ int(c)) * 16777619
		}
		at := (hash ^ hash>>20) & (size - 1)
		for t.slots[at] != 0 && !bytes.Equal(t.words[t.slots[at]-1], word) {
			at = (at + 1) & (size - 1)
		}
		if t.slots[at] == 0 {
			t.words, t.counts = append(t.words, word), append(t.counts, 0)
			t.slots[at] = int32(len(t.words))
		}
		t.counts[t.slots[at]-1]++
	}
}

func main() {
	in := bufio.NewScanner(os.Stdin)
	in.Buffer(make([]byte, 128<<10), 65<<20)
	var t tally
	var out []byte
	for in.Scan() {
		name, text, _ := bytes.Cut(in.Bytes(), []byte("\t"))
		t.count(text)
		out = out[:0]
		for i, word := range t.words {
			out = append(append(append(append(out, word...), '\t'), name...), '\t')
			out = append(strconv.AppendInt(out, t.counts[i], 10), '\n')
		}
		if _, err := os.Stdout.Write(out); err != nil {
			log.Fatal(err)
		}
	}
	if err := in.Err(); err != nil {
		log.Fatal(err)
	}
}
