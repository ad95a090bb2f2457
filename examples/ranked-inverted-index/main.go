// Ranked-inverted-index lists, for each word, the files that have it, those
// that use it most first: WORD<TAB>COUNT FILE<TAB>COUNT FILE...
//
//	motley run ./examples/ranked-inverted-index -i books/
package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/motley/motley/sdk"
)

func countWords(file *sdk.Row, out *sdk.Output) error {
	counts := map[string]int{}
	for word := range sdk.Words(file.Get("content")) {
		counts[string(word)]++
	}
	var posting []byte
	for word, count := range counts {
		posting = fmt.Appendf(posting[:0], "%d %s", count, file.Get("name"))
		out.Emit([]byte(word), posting)
	}
	return nil
}

func rank(word []byte, values *sdk.Values, out *sdk.Output) error {
	var postings [][]byte
	for posting := range values.All() {
		postings = append(postings, bytes.Clone(posting))
	}
	slices.SortFunc(postings, func(a, b []byte) int {
		countA, fileA, _ := bytes.Cut(a, []byte(" "))
		countB, fileB, _ := bytes.Cut(b, []byte(" "))
		// Of two numbers in decimal, the longer is the greater.
		return cmp.Or(len(countB)-len(countA), bytes.Compare(countB, countA), bytes.Compare(fileA, fileB))
	})
	out.Emit(word, bytes.Join(postings, []byte("\t")))
	return nil
}

func main() {
	sdk.Main(sdk.Job{Format: "whole", Columns: []string{"name", "content"}, MapRow: countWords, Reduce: sdk.ReduceFunc(rank)})
}
