package input

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/motley/motley/internal/record"
)

// inFolder moves to a new folder that holds files, given as name and content.
func inFolder(t *testing.T, files ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for pair := range slices.Chunk(files, 2) {
		must(t, os.MkdirAll(filepath.Dir(pair[0]), 0o700))
		must(t, os.WriteFile(pair[0], []byte(pair[1]), 0o600))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func list(t *testing.T) []File {
	t.Helper()
	files, err := List([]string{"."}, nil, "")
	must(t, err)
	return files
}

func readSplits(splits ...Split) (lines []string, err error) {
	for _, split := range splits {
		err := record.Each(NewReader(split, OpenLocal), func(b record.Batch) error {
			for r := range b.All() {
				lines = append(lines, string(r.Line()))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return lines, nil
}

func read(files []File, splitSize int) ([]string, error) {
	splits, err := Format{}.Cut(files, int64(splitSize), true, Local{})
	if err != nil {
		return nil, err
	}
	return readSplits(splits...)
}

func expect(t *testing.T, splitSize int, want ...string) {
	t.Helper()
	if got, err := read(list(t), splitSize); !slices.Equal(got, want) || err != nil {
		t.Fatalf("splits of %d: got %.20q, %v; want %.20q", splitSize, got, err, want)
	}
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	fmt.Fprint(w, text)
	w.Close()
	return b.String()
}

func zstandard(text string) string { return string(zstd.EncodeTo(nil, []byte(text))) }

// bzipped is the line "one".
const bzipped = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x78\x13\xc0\x82\x00\x00\x01\xc1\x00\x00\x10\x02\x01\xa0\x00\x21\x9a\x68\x33\x4d\x0c\xbc\x5d\xc9\x14\xe1\x42\x41\xe0\x4f\x02\x08"

func TestEverySplitSize(t *testing.T) {
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String("é\r\n\u0a0d\r\n")
		must(t, err)
		return text
	}
	for name, c := range map[string]struct{ files, want []string }{
		"CRLF":             {[]string{"f", "a\r\nbb\r\nccc\r\n"}, []string{"a", "bb", "ccc"}},
		"no final newline": {[]string{"f", "a\nb", "g", "c\r", "h", "\nd"}, []string{"a", "b", "c", "", "d"}},
		"marks":            {[]string{"f", "\ufeffa\n\ufeffb\n", "g", "\ufeff", "h", "\ufeff\nc"}, []string{"a", "\ufeffb", "", "c"}},
		"UTF-16":           {[]string{"f", utf16(unicode.LittleEndian), "g.gz", gzipped(utf16(unicode.BigEndian))}, []string{"é", "\u0a0d", "é", "\u0a0d"}},
		"not UTF-8":        {[]string{"f", "\xff\x00\xe9\n"}, []string{"\xff\x00\xe9"}},
		"members": {
			[]string{"f.GZ", gzipped("a") + gzipped("b\nc"), "g.bz2", bzipped + bzipped, "h.zst", zstandard("d\n") + zstandard("e")},
			[]string{"ab", "c", "one", "one", "d", "e"},
		},
		"empty": {[]string{"f", "", "g.gz", gzipped(""), "h.gz", ""}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, c.files...)
			for size := 1; size < 40; size++ {
				expect(t, size, c.want...)
			}
		})
	}
}

var lineEnd = regexp.MustCompile("\r\n|\r|\n")

func plainSplit(text string) []string {
	lines := lineEnd.Split(text, -1)
	if lines[len(lines)-1] == "" {
		return lines[:len(lines)-1]
	}
	return lines
}

func TestRandomLineEnds(t *testing.T) {
	inFolder(t)
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		for range r.IntN(60) {
			text.WriteString([]string{"\n", "\r", "\r\n", "a", strings.Repeat("b", r.IntN(3)*r.IntN(minReadSize))}[r.IntN(5)])
		}
		must(t, os.WriteFile("f", []byte(text.String()), 0o600))
		expect(t, 1+text.Len()/(1+r.IntN(40)), plainSplit(text.String())...)
	}
}

func TestCRAtTheEndOfARead(t *testing.T) {
	for size := readSize - 2; size <= readSize; size++ {
		line := strings.Repeat("a", size)
		inFolder(t, "f", line+"\r\nb")
		expect(t, 1<<30, line, "b")
	}
}

func TestLongLines(t *testing.T) {
	line := strings.Repeat("x", 5e6)
	inFolder(t, "f", "a\n"+line+"\nb\n")
	expect(t, 1<<20, "a", line, "b")

	line = strings.Repeat("x", record.MaxSize)
	inFolder(t, "f", line+"\r\n")
	expect(t, 1<<30, line)

	inFolder(t, "f", "a\nx"+line)
	if _, err := read(list(t), 1<<20); err == nil || err.Error() != "input ./f: "+record.ErrTooLong.Error() {
		t.Errorf("got %v", err)
	}
}

func TestAThousandMembers(t *testing.T) {
	inFolder(t, "f.gz", strings.Repeat(gzipped("a\n"), 1000))
	expect(t, 100, slices.Repeat([]string{"a"}, 1000)...)
}

func TestACutFileIsNamed(t *testing.T) {
	for name, whole := range map[string]string{"f.gz": gzipped("one\n"), "f.bz2": bzipped, "f.zst": zstandard("one\n")} {
		for size := 1; size < len(whole); size++ {
			inFolder(t, name, whole[:size])
			if _, err := read(list(t), 1<<20); err == nil || !strings.Contains(err.Error(), name+": damaged") {
				t.Errorf("%d bytes of %s: got %v", size, name, err)
			}
		}
	}
}

func TestAChangedFileFails(t *testing.T) {
	for _, content := range []string{"a\n", "a\nb\nc\n"} {
		inFolder(t, "f", "a\nb\n")
		files := list(t)
		must(t, os.WriteFile("f", []byte(content), 0o600))
		if _, err := read(files, 1<<20); err == nil || !strings.Contains(err.Error(), "changed") {
			t.Errorf("got %v", err)
		}
	}
}

func TestSampleIsSpreadEvenly(t *testing.T) {
	var files []string
	for i := range 100 {
		files = append(files, fmt.Sprint("small/", i), strings.Repeat("small\n", 1000))
	}
	inFolder(t, append(files, "large", strings.Repeat("first\n", 100_000)+strings.Repeat("final\n", 100_000))...)
	sample := Format{}.Sample(list(t), 90_000, Local{})
	lines, err := readSplits(sample)
	must(t, err)
	for _, word := range []string{"small", "first", "final"} {
		if n := strings.Count(strings.Join(lines, " "), word); n < 4500 || n > 5500 {
			t.Errorf("%q is %d of %d lines, not about 5000", word, n, len(lines))
		}
	}
}
