package sdk_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/motley/motley/sdk"
	"github.com/motley/motley/sdk/sdktest"
)

func ones(line []byte, out *sdk.Output) error {
	for word := range sdk.Words(line) {
		out.EmitInt(word, 1)
	}
	out.Count("lines", 1)
	return nil
}

func pairs(line []byte, out *sdk.Output) error {
	key, value, _ := bytes.Cut(line, []byte(" "))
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

var first = sdk.ReduceFunc(func(key []byte, values *sdk.Values, out *sdk.Output) error {
	value, _ := values.Next()
	out.Emit(key, value)
	return nil
})

func TestJobs(t *testing.T) {
	long := strings.Repeat("x", 300_000)
	refuse := func([]byte, *sdk.Output) error { return errors.New("no") }
	for name, c := range map[string]struct {
		job              sdk.Job
		input, want, err string
	}{
		"combine and reduce": {job: sdk.Job{Map: ones, Combine: add, Reduce: add}, input: "b a b\n\nb", want: "a\t1\nb\t3\n"},
		"unread values":      {job: sdk.Job{Map: pairs, Reduce: first}, input: "a 2\nb 3\na 1\n 0\n", want: "\t0\na\t2\nb\t3\n"},
		"sorted values":      {job: sdk.Job{Map: pairs, Reduce: first, SortValues: true}, input: "a 2\na 1\n", want: "a\t1\n"},
		"long record":        {job: sdk.Job{Map: pairs, Reduce: first}, input: long + " " + long, want: long + "\t" + long + "\n"},
		"no input":           {job: sdk.Job{Map: ones, Reduce: add}},
		"map error":          {job: sdk.Job{Map: refuse}, input: "a\n", err: `map of "a": no`},
		"not an integer":     {job: sdk.Job{Map: pairs, Reduce: add}, input: "a 1\na x\n", err: `reduce of key "a": value "x" is not a 64-bit integer`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := sdktest.Run(c.job, c.input)
			if got.Output != c.want || (err != nil) != (c.err != "") || err != nil && err.Error() != c.err {
				t.Errorf("got %.100q, %v; want %.100q, %s", got.Output, err, c.want, c.err)
			}
		})
	}
}

func batches(n int, key, rest string) []byte {
	var b []byte
	for _, x := range []int{1, 8 + len(key+rest), len(key), len(key + rest)} {
		b = binary.LittleEndian.AppendUint32(b, uint32(x))
	}
	return bytes.Repeat(append(b, key+rest...), n)
}

func TestNothingIsAllocatedPerRecord(t *testing.T) {
	job := sdk.Job{Map: ones, Reduce: add}
	for _, phase := range []string{"map", "reduce"} {
		allocations := func(records int) float64 {
			input := batches(records, "some words, one of them extraordinarily-long", "\t1234")
			return testing.AllocsPerRun(3, func() {
				if err := job.Serve(phase, bytes.NewReader(input), io.Discard); err != nil {
					t.Fatal(err)
				}
			})
		}
		if few, many := allocations(1), allocations(2000); many > few+5 {
			t.Errorf("%s allocates %v times for 1 record and %v times for 2000", phase, few, many)
		}
	}
}

func TestInputCutShortIsAnError(t *testing.T) {
	input := batches(1, "key", "")
	for size := 1; size < len(input); size++ {
		if err := (sdk.Job{Map: ones}).Serve("map", bytes.NewReader(input[:size]), io.Discard); err == nil {
			t.Errorf("%d bytes of a batch passed for a whole one", size)
		}
	}
}
