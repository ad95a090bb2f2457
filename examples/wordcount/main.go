// Wordcount counts how often each word occurs. Words are split at ASCII white
// space, and keep their case.
package main

import "github.com/motley/motley/sdk"

var job = sdk.Job{
	Map: func(line []byte, out *sdk.Output) error {
		for word := range sdk.Words(line) {
			out.EmitInt(word, 1)
		}
		return nil
	},
	Reduce: sdk.Sum,
}

func main() { sdk.Main(job) }
