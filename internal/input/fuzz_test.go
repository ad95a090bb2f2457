package input

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// A memoryFile is the Shelf, the Opener and the Handle of one file.
type memoryFile struct{ *strings.Reader }

func (m memoryFile) Head(File) ([]byte, error) {
	head := make([]byte, maxMarkSize)
	n, err := m.ReadAt(head, 0)
	return head[:n], ignoreEOF(err)
}

func (m memoryFile) BlockEnds(File) []int64     { return []int64{m.Size()} }
func (m memoryFile) open(Piece) (Handle, error) { return m, nil }
func (memoryFile) Close() error                 { return nil }

// readInPieces reads text as a job with about so many tasks would.
func readInPieces(t *testing.T, f Format, text string, pieces uint8) ([]string, error) {
	t.Helper()
	m := memoryFile{strings.NewReader(text)}
	splits, err := f.Cut([]File{{Name: "f", Size: m.Size()}}, 1+m.Size()/max(int64(pieces), 1), true, m)
	must(t, err)
	return readFields(t, f, splits, m.open)
}

func FuzzLinesAreReadOnce(f *testing.F) {
	for _, text := range []string{"a\r\nbb\r\nccc\r\n", "\ufeff\na\r\rb", "\n\r\n\r", "\xff\x00"} {
		f.Add(text, uint8(len(text)))
	}
	f.Fuzz(func(t *testing.T, text string, pieces uint8) {
		if markOf([]byte(text)).encoding != nil {
			t.Skip("such a file is not split")
		}
		if got, err := readInPieces(t, Format{}, text, pieces); err != nil || !slices.Equal(got, plainSplit(strings.TrimPrefix(text, "\ufeff"))) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func FuzzCSVIsTheSameInAnyPieces(f *testing.F) {
	for _, text := range []string{
		"id,t\n1,\"x\n2,y\n3,z\"\n4,w\n", "\ufeffa;b\r\n\"\"\"\r\";2\r\n;\r\n", "sep=:\na:b\n1:5\"", "Title\n\na, b\n1, \"2\n\"\na, b\nTotal, 3\n",
	} {
		f.Add(text, uint8(len(text)), false, false)
		f.Add(text, uint8(3), true, true)
	}
	f.Fuzz(func(t *testing.T, text string, pieces uint8, noHeader, noQuotes bool) {
		format := Format{Kind: CSV, NoHeader: noHeader, NoQuotes: noQuotes}
		want, wholeErr := readInPieces(t, format, text, 1)
		if got, err := readInPieces(t, format, text, pieces); !slices.Equal(got, want) || (err == nil) != (wholeErr == nil) {
			t.Errorf("in pieces it is %q, %v; whole it is %q, %v", got, err, want, wholeErr)
		}
	})
}

func FuzzCSVIsReadAsWritten(f *testing.F) {
	f.Add("x\n2,y\n3,z", `"`, uint8(20))
	f.Add(" a, b", "\r\n\"\"\r", uint8(3))
	f.Fuzz(func(t *testing.T, x, y string, pieces uint8) {
		if !utf8.ValidString(x) || !utf8.ValidString(y) {
			t.Skip("it would be refused")
		}
		var text strings.Builder
		must(t, csv.NewWriter(&text).WriteAll([][]string{{"id", "x", "y"}, {"1", x, y}, {"2", y, x}}))
		got, err := readInPieces(t, Format{Columns: []string{"y", "id", "x"}}, text.String(), pieces)
		if err != nil || !slices.Equal(got, []string{y, "1", x, x, "2", y}) {
			t.Errorf("%q gives %q, %v", text.String(), got, err)
		}
	})
}

// plainMember returns what the column a or a.b is in a valid object.
func plainMember(object []byte, path ...string) string {
	for _, name := range path {
		var members map[string]json.RawMessage
		_ = json.Unmarshal(object, &members) // any other value has none
		object = members[name]
	}
	var text string
	if json.Unmarshal(object, &text) == nil {
		return text
	}
	return string(object)
}

func FuzzJSONLinesAgreeWithEncodingJSON(f *testing.F) {
	for _, line := range []string{
		`{"a":"x\ty\u00e9","c":{"b":[1, 2]}}`, ` { "c" : { "b" : null } , "a" : -1.5e3 } `, `{"a":1}{"a":2}`, `{"a":tru}`, `[1]`,
		`{"c":{"b":1},"c":{}}`, `{"a":"\ud83d\ude00\ud83d"}`,
	} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		if bytes.ContainsAny(line, "\r\n") || blank(line) || markOf(line).bytes != "" || bytes.Contains(line, []byte("c.b")) {
			t.Skip("not one plain line, or it names a column in the other way")
		}
		valid := json.Valid(line) && utf8.Valid(line)
		if _, err := readInPieces(t, Format{Kind: JSONL}, string(line), 1); (err == nil) != valid {
			t.Fatalf("as a whole it gives %v", err)
		}
		var want []string
		if valid && bytes.TrimSpace(line)[0] == '{' {
			want = []string{plainMember(line, "a"), plainMember(line, "c", "b")}
		}
		if got, err := readInPieces(t, Format{Kind: JSONL, Columns: []string{"a", "c.b"}}, string(line), 3); !slices.Equal(got, want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}
