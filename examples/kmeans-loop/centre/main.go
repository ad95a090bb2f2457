// Centre prints the mean of each cluster's points, and counts the centres that have moved.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"
)

func main() {
	text, err := os.ReadFile("centres")
	if err != nil {
		log.Fatal(err)
	}
	before := slices.Collect(strings.Lines(string(text)))
	var cluster string
	var x, y, points float64
	moved := 0
	end := func() {
		line := fmt.Sprintf("%s\t%v\t%v\n", cluster, x/points, y/points)
		if fmt.Print(line); !slices.Contains(before, line) {
			moved++
		}
	}
	// A reducer gets the tuples of each group together, with the key first.
	for in := bufio.NewScanner(os.Stdin); in.Scan(); points++ {
		fields := strings.Split(in.Text(), "\t")
		if fields[0] != cluster && points > 0 {
			end()
			x, y, points = 0, 0, 0
		}
		px, _ := strconv.ParseFloat(fields[1], 64) // the workflow has checked their types
		py, _ := strconv.ParseFloat(fields[2], 64)
		cluster, x, y = fields[0], x+px, y+py
	}
	end()
	fmt.Fprintf(os.Stderr, "reporter:counter:centres,moved,%d\n", moved)
}
