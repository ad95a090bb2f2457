// Link turns edges into a line for each page: its name, a tab, and the pages that it links to.
package main

import (
	"errors"

	"github.com/motley/motley/sdk"
)

func readEdge(line []byte, out *sdk.Output) error {
	var pages [2][]byte
	n := 0
	for word := range sdk.Words(line) {
		if n == 0 && word[0] == '#' {
			return nil
		} else if n < len(pages) {
			pages[n] = word
		}
		n++
	}
	if n == len(pages) {
		out.Emit(pages[0], pages[1])
		out.EmitKey(pages[1]) // a page may have no links of its own
	} else if n > 0 {
		return errors.New("an edge is a source and a target")
	}
	return nil
}

var targets []byte

func gather(page []byte, values *sdk.Values, out *sdk.Output) error {
	targets = targets[:0]
	for target := range values.All() {
		if len(target) > 0 {
			targets = append(append(targets, target...), ' ')
		}
	}
	out.Emit(page, targets[:max(len(targets)-1, 0)])
	return nil
}

func main() { sdk.Main(sdk.Job{Map: readEdge, Reduce: sdk.ReduceFunc(gather)}) }
