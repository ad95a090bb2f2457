// Reduce is the second of a pair of plain filters that find anagrams. Its
// input comes sorted by key, so words with the same letters are adjacent. It
// prints each set of two or more different words on one line.
package main

import (
	"bufio"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
)

func main() {
	in, out := bufio.NewScanner(os.Stdin), bufio.NewWriter(os.Stdout)
	in.Buffer(nil, 1<<27) // a Scanner would otherwise stop at a 64 KiB line
	current, words := "", map[string]bool{}
	endGroup := func() {
		if len(words) > 1 {
			fmt.Fprintln(out, strings.Join(slices.Sorted(maps.Keys(words)), " "))
		}
		clear(words)
	}
	for in.Scan() {
		letters, word, _ := strings.Cut(in.Text(), "\t")
		if letters != current {
			endGroup()
			current = letters
		}
		words[word] = true
	}
	endGroup()
	if err := in.Err(); err != nil {
		log.Fatal(err)
	}
	if err := out.Flush(); err != nil {
		log.Fatal(err)
	}
}
