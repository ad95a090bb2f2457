package sdktest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/motley/motley/sdk"
	"github.com/motley/motley/sdk/sdktest"
)

func pairs(line []byte, out *sdk.Output) error {
	key, _ := sdk.Field(line, ' ', 0)
	value, _ := sdk.Field(line, ' ', 1)
	out.Emit(key, value)
	out.Count("lines", 1)
	return nil
}

func ExampleRun() {
	result, err := sdktest.Run(sdk.Job{Map: pairs, Reduce: sdk.Sum}, "tea 1.50\ncake 3\ntea 2\n")
	fmt.Printf("%q %v %v", result.Output, result.Counters, err)
	// Output: "cake\t3\ntea\t3.50\n" map[lines:3] <nil>
}

func TestBuiltins(t *testing.T) {
	const input = "\ufeffb 2\r\na 10\ra -1.5\nb 2.0\nb 2"
	for reducer, want := range map[sdk.Builtin]string{
		sdk.Identity: "a\t10\na\t-1.5\nb\t2\nb\t2.0\nb\t2\n",
		sdk.Distinct: "a\t-1.5\na\t10\nb\t2\nb\t2.0\n",
		sdk.Sum:      "a\t8.5\nb\t6.0\n",
		sdk.Count:    "a\t2\nb\t3\n",
		sdk.Min:      "a\t-1.5\nb\t2.0\n",
		sdk.Max:      "a\t10\nb\t2.0\n",
	} {
		if got, err := sdktest.Run(sdk.Job{Map: pairs, Reduce: reducer}, input); got.Output != want || err != nil {
			t.Errorf("%s gave %q, %v; want %q", reducer, got.Output, err, want)
		}
	}
}

func TestBadValueIsShown(t *testing.T) {
	_, err := sdktest.Run(sdk.Job{Map: pairs, Reduce: sdk.Sum}, "a 1,5\n")
	if err == nil || !strings.Contains(err.Error(), `"a\t1,5"`) {
		t.Errorf("got %v", err)
	}
}

func TestKeptSliceIsOverwritten(t *testing.T) {
	var first []byte
	got, err := sdktest.Run(sdk.Job{
		Map: func(line []byte, _ *sdk.Output) error {
			if first == nil {
				first = line
			}
			return nil
		},
		AfterMap: func(out *sdk.Output) error {
			out.EmitKey(first)
			return nil
		},
	}, "one\ntwo\n")
	if got.Output != "two\n" || err != nil {
		t.Errorf("got %q, %v; a test would not see that the job keeps a line", got.Output, err)
	}
}
