// Weigh turns the counts of each word into weights. The file total has the number of documents.
package main

import (
	"bytes"
	"math"
	"os"
	"strconv"
	"sync"

	"github.com/motley/motley/sdk"
)

var documents = sync.OnceValues(func() (float64, error) {
	text, err := os.ReadFile("total")
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(string(bytes.TrimSpace(text)), 64)
})

// These are kept from word to word.
var (
	postings, value []byte // each posting is a document, a tab and a count
	ends            []int
	weights         [10][]byte // for the commonest counts, since printing a float is slow
)

func weigh(word []byte, values *sdk.Values, out *sdk.Output) error {
	postings, ends = postings[:0], ends[:0]
	for posting := range values.All() {
		postings = append(postings, posting...)
		ends = append(ends, len(postings))
	}
	total, err := documents()
	rarity, start := math.Log(total/float64(len(ends))), 0
	for i := range weights {
		weights[i] = weights[i][:0]
	}
	for _, end := range ends {
		tab := start + bytes.LastIndexByte(postings[start:end], '\t')
		value, start = append(value[:0], postings[start:tab+1]...), end
		if count := postings[tab+1 : end]; len(count) > 1 {
			n, _ := strconv.Atoi(string(count)) // the workflow has checked its type
			value = strconv.AppendFloat(value, float64(n)*rarity, 'f', -1, 64)
		} else {
			n := count[0] - '0'
			if len(weights[n]) == 0 {
				weights[n] = strconv.AppendFloat(weights[n], float64(n)*rarity, 'f', -1, 64)
			}
			value = append(value, weights[n]...)
		}
		out.Emit(word, value)
	}
	return err
}

func main() {
	sdk.Main(sdk.Job{
		Map: func(line []byte, out *sdk.Output) error {
			word, _ := sdk.Field(line, '\t', 0)
			out.Emit(word, line[len(word)+1:])
			return nil
		},
		Reduce: sdk.ReduceFunc(weigh),
	})
}
