package protocol

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/motley/motley/internal/record"
	"github.com/motley/motley/sdk"
)

func decode(output []byte, writeSize int) (text string, counted int64, err error) {
	d := Decoder{
		Records: func(b record.Batch, _ int) error {
			text += string(record.AppendText(nil, b))
			return nil
		},
		Counter: func(_ string, n int64) error {
			counted += n
			return nil
		},
	}
	for piece := range slices.Chunk(output, writeSize) {
		if _, err := d.Write(piece); err != nil {
			return "", 0, err
		}
	}
	return text, counted, d.Close()
}

func TestTalksToTheSDK(t *testing.T) {
	join := sdk.ReduceFunc(func(key []byte, values *sdk.Values, out *sdk.Output) error {
		var all []byte
		for value := range values.All() {
			all = append(append(all, value...), ';')
		}
		out.Emit(key, all)
		out.Count("keys", 1)
		return nil
	})
	// The key "a" runs on from one batch into the next.
	in := record.Batches(
		record.Batch(nil).Append([]byte("\t0"), 0).Append([]byte("a\t1"), 1).Append([]byte("a"), 1),
		record.Batch(nil).Append([]byte("a\t2\t3"), 1).Append([]byte("b"), 1))
	var out bytes.Buffer
	if err := (sdk.Job{Reduce: join}).Serve(string(Reduce), Input(Reduce, in), &out); err != nil {
		t.Fatal(err)
	}
	for size := 1; size <= out.Len(); size++ {
		if text, keys, err := decode(out.Bytes(), size); text != "\t0;\na\t1;;2\t3;\nb\t;\n" || keys != 3 || err != nil {
			t.Fatalf("writes of %d: got %q, %d keys, %v", size, text, keys, err)
		}
		if _, _, err := decode(out.Bytes()[:size-1], 5); err == nil {
			t.Fatalf("%d bytes passed for the whole output", size-1)
		}
	}
}

func TestBadOutputIsExplained(t *testing.T) {
	const greeting, end = magic + "\x01", "\x03\x00\x00\x00\x00\x00\x00\x00"
	const records = greeting + "\x01\x00\x00\x00"
	for want, output := range map[string]string{
		"not an SDK job":        "hello, world\n",
		"version 2":             magic + "\x02",
		"must not print":        greeting + "debugging\n",
		"after the end":         greeting + end + end,
		"longer than the limit": records + "\xff\xff\xff\xff",
		"malformed":             records + "\x01\x00\x00\x00x",
	} {
		if _, _, err := decode([]byte(output), 100); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", output, err, want)
		}
	}
}
