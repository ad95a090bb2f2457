// The conformance guest in Go. See ../../conformance_test.go.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/motley/motley/sdk"
)

var lines int64

var mappers = map[string]func([]byte, *sdk.Output) error{
	"echo": func(line []byte, out *sdk.Output) error {
		out.EmitKey(line)
		return nil
	},
	"words": func(line []byte, out *sdk.Output) error {
		for word := range sdk.Words(line) {
			out.EmitInt(word, 1)
		}
		return nil
	},
	"fields": func(line []byte, out *sdk.Output) error {
		for i, field := range sdk.Fields(line, ',') {
			out.EmitInt(field, int64(i))
		}
		return nil
	},
	"pairs": func(line []byte, out *sdk.Output) error {
		key, _ := sdk.Field(line, ',', 0)
		if value, ok := sdk.Field(line, ',', 1); ok {
			out.Emit(key, value)
		} else {
			out.EmitKey(key)
		}
		return nil
	},
	"tally": func(line []byte, out *sdk.Output) error {
		lines++
		out.Count("bytes", int64(len(line)))
		out.Count("debt", -2)
		return nil
	},
	"print": func(line []byte, out *sdk.Output) error {
		fmt.Println("chatter")
		out.EmitKey(line)
		return nil
	},
	"fail": func([]byte, *sdk.Output) error { return errors.New("Refused") },
}

var rowMappers = map[string]func(*sdk.Row, *sdk.Output) error{
	"rows": func(row *sdk.Row, out *sdk.Output) error {
		out.Emit(row.Get("content"), row.At(0))
		return nil
	},
	"undeclared": func(row *sdk.Row, out *sdk.Output) error {
		out.EmitKey(row.Get("colour"))
		return nil
	},
}

func list(key []byte, values *sdk.Values, out *sdk.Output) error {
	var count int64
	for value := range values.All() {
		out.Emit(key, value)
		count++
	}
	out.EmitInt(key, -count)
	return nil
}

func first(key []byte, values *sdk.Values, out *sdk.Output) error {
	value, _ := values.Next()
	out.Emit(key, value)
	return nil
}

func keys(key []byte, _ *sdk.Values, out *sdk.Output) error {
	out.EmitKey(key)
	return nil
}

func total(key []byte, values *sdk.Values, out *sdk.Output) error {
	var sum int64
	for n := range values.Ints() {
		sum += n
	}
	out.EmitInt(key, sum)
	return nil
}

func reducer(name string) sdk.Reducer {
	if own, ok := map[string]sdk.ReduceFunc{"list": list, "first": first, "keys": keys, "total": total}[name]; ok {
		return own
	}
	if name == "none" {
		return nil
	}
	return sdk.Builtin(name)
}

func main() {
	mapper := os.Args[1]
	job := sdk.Job{Map: mappers[mapper], MapRow: rowMappers[mapper], Combine: reducer(os.Args[2]), Reduce: reducer(os.Args[3])}
	if job.MapRow != nil {
		job.Columns = []string{"name", "content"}
	}
	if mapper == "tally" || mapper == "after" {
		job.AfterMap = func(out *sdk.Output) error {
			out.EmitInt([]byte("lines"), lines)
			return nil
		}
	}
	for _, property := range os.Args[4:] {
		switch property {
		case "sorted":
			job.Sorted = true
		case "sort-values":
			job.SortValues = true
		case "numeric":
			job.Numeric = true
		case "reverse":
			job.Reverse = true
		case "partition-fields":
			job.PartitionFields = 1
		default:
			job.Format = property
		}
	}
	sdk.Main(job)
}
