package protocol

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/motley/motley/internal/record"
	"github.com/motley/motley/sdk"
)

// plainDecode reads a whole output as docs/protocol.md describes it.
func plainDecode(output []byte) (text string, counted int64, ok bool) {
	rest, ok := bytes.CutPrefix(output, []byte(magic+"\x01"))
	for ok && len(rest) >= headerSize {
		kind, size := le.Uint32(rest), int(le.Uint32(rest[4:]))
		if rest = rest[headerSize:]; kind == kindEnd && len(rest) == 0 {
			return text, counted, true
		}
		if size > len(rest) || kind != kindRecords && kind != kindCounters {
			break
		}
		b := record.Batch(rest[:size])
		if _, err := b.Check(); err != nil {
			break
		}
		for r := range b.All() {
			if kind == kindRecords {
				text += string(r.Line()) + "\n"
				continue
			}
			n, err := strconv.ParseInt(string(r.Value()), 10, 64)
			counted, ok = counted+n, ok && err == nil
		}
		rest = rest[size:]
	}
	return "", 0, false
}

// echo is an SDK job's output for sorted lines, each of which it prints and counts.
func echo(t testing.TB, lines [][]byte) []byte {
	t.Helper()
	var batches []record.Batch
	for some := range slices.Chunk(lines, 3) {
		var b record.Batch
		for _, line := range some {
			b = b.Append(line, len(record.FirstFields(line, 1)))
		}
		batches = append(batches, b)
	}
	job := sdk.Job{Reduce: sdk.ReduceFunc(func(key []byte, values *sdk.Values, out *sdk.Output) error {
		for value := range values.All() {
			out.Emit(key, value)
			out.Count("lines", 1)
		}
		return nil
	})}
	var out bytes.Buffer
	if err := job.Serve(string(Reduce), Input(Reduce, record.Batches(batches...)), &out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func FuzzFramesAreDecodedInAnyWrites(f *testing.F) {
	good := echo(f, [][]byte{[]byte("a\t1"), []byte("b")})
	f.Add(good, uint8(0))
	f.Add(good[:len(good)-1], uint8(4))
	f.Add(slices.Concat(good, good), uint8(200))
	f.Fuzz(func(t *testing.T, output []byte, writeSize uint8) {
		wantText, wantCount, ok := plainDecode(output)
		text, count, err := decode(output, 1+int(writeSize))
		if ok != (err == nil) || ok && (text != wantText || count != wantCount) {
			t.Errorf("got %q, %d, %v; want %q, %d, %t", text, count, err, wantText, wantCount, ok)
		}
	})
}

func FuzzRecordsSurviveAGuest(f *testing.F) {
	f.Add([]byte("\t0\na\t1\na\na\t2\t3\nb"), uint8(6))
	f.Fuzz(func(t *testing.T, input []byte, writeSize uint8) {
		lines := bytes.Split(input, []byte("\n"))
		slices.SortStableFunc(lines, func(a, b []byte) int { return bytes.Compare(record.FirstFields(a, 1), record.FirstFields(b, 1)) })
		var want []byte
		for _, line := range lines {
			key, value, _ := bytes.Cut(line, []byte("\t"))
			want = fmt.Appendf(want, "%s\t%s\n", key, value)
		}
		if text, count, err := decode(echo(t, lines), 1+int(writeSize)); err != nil || text != string(want) || count != int64(len(lines)) {
			t.Errorf("got %q, %d, %v", text, count, err)
		}
	})
}
