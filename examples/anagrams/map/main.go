// Map is the first of a pair of plain filters that find anagrams. For each
// word it prints the word's letters in order, a tab and the word:
//
//	motley run --map ./examples/anagrams/map --reduce ./examples/anagrams/reduce -i book.txt
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"unicode"
)

func main() {
	in, out := bufio.NewScanner(os.Stdin), bufio.NewWriter(os.Stdout)
	in.Buffer(nil, 1<<27) // a Scanner would otherwise stop at a 64 KiB line
	for in.Scan() {
		for word := range strings.FieldsFuncSeq(strings.ToLower(in.Text()), notLetter) {
			letters := []rune(word)
			slices.Sort(letters)
			fmt.Fprintf(out, "%s\t%s\n", string(letters), word)
		}
	}
	if err := in.Err(); err != nil {
		log.Fatal(err)
	}
	if err := out.Flush(); err != nil {
		log.Fatal(err)
	}
}

func notLetter(r rune) bool { return !unicode.IsLetter(r) }
