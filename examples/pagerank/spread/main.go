// Spread shares each page's rank among the pages that it links to. Its input is a page, a
// rank and the targets. The built-in sum is exact, so no order of adding changes a rank.
package main

import (
	"github.com/motley/motley/sdk"
)

// Ranks are kept as whole numbers of their last decimal place.
const dampingPercent, places = 85, 10

var base, share = []byte("0.1500000000"), []byte(nil)

func spread(line []byte, out *sdk.Output) error {
	page, _ := sdk.Field(line, '\t', 0)
	rank, _ := sdk.Field(line, '\t', 1)
	targets, links := line[len(page)+len(rank)+2:], int64(0)
	for range sdk.Words(targets) {
		links++
	}
	share = appendDecimal(share[:0], (parseDecimal(rank)*dampingPercent+50*links)/(100*max(links, 1)))
	out.Emit(page, base)
	for target := range sdk.Words(targets) {
		out.Emit(target, share)
	}
	return nil
}

// parseDecimal reads a rank that has all of its decimal places.
func parseDecimal(text []byte) (units int64) {
	for _, c := range text {
		if c != '.' {
			units = 10*units + int64(c-'0')
		}
	}
	return units
}

func appendDecimal(dst []byte, units int64) []byte {
	var text [20]byte
	at := len(text)
	for point := at - places - 1; units > 0 || at >= point; {
		if at--; at == point {
			text[at] = '.'
		} else {
			text[at], units = byte('0'+units%10), units/10
		}
	}
	return append(dst, text[at:]...)
}

func main() { sdk.Main(sdk.Job{Map: spread, Reduce: sdk.Sum}) }
