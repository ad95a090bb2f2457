// Job is several SDK jobs in one module. It acts by the name of its file.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/motley/motley/sdk"
)

func pairs(line []byte, out *sdk.Output) error {
	key, value, _ := bytes.Cut(line, []byte("\t"))
	out.Emit(key, value)
	return nil
}

var add = sdk.ReduceFunc(func(key []byte, values *sdk.Values, out *sdk.Output) error {
	var total int64
	for n := range values.Ints() {
		total += n
	}
	out.EmitInt(key, total)
	return nil
})

var join = sdk.ReduceFunc(func(key []byte, values *sdk.Values, out *sdk.Output) error {
	var all []byte
	for value := range values.All() {
		all = append(append(all, value...), ';')
	}
	out.Emit(key, all)
	return nil
})

var jobs = map[string]sdk.Job{
	"add":  {Map: pairs, Combine: add, Reduce: add},
	"join": {Map: pairs, Reduce: join},
	"hot-key": {Reduce: add, AfterMap: func(out *sdk.Output) error {
		for key, n := []byte("key"), 0; n < 10_000_000; n++ {
			out.EmitInt(key, 1)
		}
		return nil
	}},
	"cities": {Columns: []string{"price", "city"}, Reduce: sdk.Top(1), MapRow: func(row *sdk.Row, out *sdk.Output) error {
		out.Emit(fmt.Appendf(nil, "%q", row.Get("city")), row.At(0))
		return nil
	}},
	"sizes": {Format: "whole", Columns: []string{"name", "content"}, MapRow: func(row *sdk.Row, out *sdk.Output) error {
		out.Emit(row.Get("name"), fmt.Appendf(nil, "%x", row.Get("content")))
		return nil
	}},
	"picky": {Map: func(line []byte, out *sdk.Output) error {
		fmt.Println("printing is safe")
		out.Count("lines", 1)
		out.EmitKey(line)
		switch string(line) {
		case "error":
			return errors.New("not that one")
		case "quit":
			os.Exit(0)
		}
		return nil
	}},
}

func main() { sdk.Main(jobs[strings.TrimSuffix(os.Args[0], ".wasm")]) }
