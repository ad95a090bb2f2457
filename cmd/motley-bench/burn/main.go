// Burn is a filter that only computes. It passes each line on with a tab and a
// number added, after as many steps as its first argument says. A line that has a tab
// is a reducer's, and takes as many as the second says.
package main

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"
)

func main() {
	in, out := bufio.NewScanner(os.Stdin), bufio.NewWriter(os.Stdout)
	for in.Scan() {
		key, _, _ := strings.Cut(in.Text(), " ")
		steps, _ := strconv.Atoi(os.Args[1+strings.Count(key, "\t")]) // the benchmark gives numbers
		state := uint64(len(key))
		for range steps {
			state = (state ^ state>>29) * 0x9e3779b97f4a7c15
		}
		fmt.Fprintf(out, "%s\t%d\n", key, state)
	}
	if in.Err() != nil || out.Flush() != nil {
		os.Exit(1)
	}
}
