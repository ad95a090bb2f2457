// Spread shares each page's rank among the pages that it links to. Its input is a page, a
// rank and the targets. The built-in sum is exact, so no order of adding changes a rank.
package main

import (
	"bytes"
	"strconv"

	"github.com/motley/motley/sdk"
)

const damping = 0.85

var base, tab, share = []byte("0.15"), []byte("\t"), []byte(nil)

func spread(line []byte, out *sdk.Output) error {
	page, rest, _ := bytes.Cut(line, tab)
	text, targets, _ := bytes.Cut(rest, tab)
	rank, err := strconv.ParseFloat(string(text), 64)
	out.Emit(page, base)

	// Ten decimal places, written as a whole number with an exponent, which is quick.
	links := bytes.Count(targets, []byte(" ")) + 1
	share = append(strconv.AppendInt(share[:0], int64(damping*rank/float64(links)*1e10+0.5), 10), "e-10"...)
	for target := range sdk.Words(targets) {
		out.Emit(target, share)
	}
	return err
}

func main() { sdk.Main(sdk.Job{Map: spread, Reduce: sdk.Sum}) }
