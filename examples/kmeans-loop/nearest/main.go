// Nearest prints, for each point, the cluster whose centre is nearest. Of two it takes the lower.
package main

import (
	"bufio"
	"fmt"
	"log"
	"math"
	"os"
	"strconv"
	"strings"
)

func numbers(line string) (all []float64) {
	for field := range strings.SplitSeq(strings.TrimSuffix(line, "\n"), "\t") {
		x, err := strconv.ParseFloat(field, 64)
		if err != nil {
			log.Fatalf("%q lacks a number", line)
		}
		all = append(all, x)
	}
	return all
}

func main() {
	text, err := os.ReadFile("centres")
	if err != nil {
		log.Fatal(err)
	}
	var centres [][]float64 // each is a cluster, x and y
	for line := range strings.Lines(string(text)) {
		centres = append(centres, numbers(line))
	}
	out := bufio.NewWriter(os.Stdout)
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		point, nearest, least := numbers(in.Text()), 0.0, math.Inf(1)
		for _, c := range centres {
			if distance := math.Hypot(point[0]-c[1], point[1]-c[2]); distance < least || distance == least && c[0] < nearest {
				nearest, least = c[0], distance
			}
		}
		fmt.Fprintln(out, int64(nearest))
	}
	if err := out.Flush(); err != nil {
		log.Fatal(err)
	}
}
