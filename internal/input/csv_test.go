package input

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/motley/motley/internal/record"
)

// readTable surveys and reads the files of the working folder, as a job would.
func readTable(t *testing.T, f Format, splitSize int) ([]string, error) {
	t.Helper()
	splits, err := f.Cut(list(t), int64(splitSize), true, Local{})
	must(t, err)
	return readFields(t, f, splits, OpenLocal)
}

func readFields(t *testing.T, f Format, splits []Split, opener Opener) (fields []string, _ error) {
	t.Helper()
	open := false
	for _, split := range splits {
		for i := range split {
			p := &split[i]
			p.InQuotes = open && p.Start > 0
			if len(f.ToSurvey(split[i:i+1])) > 0 {
				found, err := f.Survey(*p, opener)
				must(t, err)
				open = p.InQuotes && found.FromInside || !p.InQuotes && found.FromOutside
			}
		}
		r := NewReader(split, opener)
		r.Options = Options{Format: f, Fields: true}
		err := record.Each(r, func(b record.Batch) error {
			for field := range b.All() {
				fields = append(fields, string(field.Line()))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func TestEveryRowIsReadOnceAtAnySplitSize(t *testing.T) {
	for seed := range uint64(24) {
		r := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		var want []string
		w := csv.NewWriter(&text)
		w.Comma = rune(",;\t|"[seed%4])
		must(t, w.Write([]string{"a", "b", "c"}))
		for row := range 12 {
			fields := []string{fmt.Sprint(row), "", ""}
			for range r.IntN(12) {
				fields[1+r.IntN(2)] += []string{"x", `"`, "\n", "\r\n", "\r", string(w.Comma), "é"}[r.IntN(7)]
			}
			must(t, w.Write(fields))
			want = append(want, fields[2], fields[0], fields[1])
		}
		w.Flush()
		inFolder(t, "f", []string{"", "\ufeff"}[r.IntN(2)]+text.String())
		for size := 1; size < text.Len(); size += 1 + size/4 {
			if got, err := readTable(t, Format{Columns: []string{"c", "a", "b"}}, size); err != nil || !slices.Equal(got, want) {
				t.Fatalf("seed %d, splits of %d: %q gives %q, %v", seed, size, text.String(), got, err)
			}
		}
	}
}

func TestCSVIsReadAsPeopleSaveIt(t *testing.T) {
	for name, text := range map[string]string{
		"clean":                "id,size\n1,\"2,5\"\n3,5\"\n",
		"Excel":                "\ufeffid;size\r\n1;2,5\r\n3;\"5\"\"\"\r\n;\r\n;\r\n",
		"named separator":      "sep=:\nid:size\n1:2,5\n3:5\"",
		"old Mac":              "id\tsize\r1\t2,5\r\r3\t5\"\r",
		"a title":              "Sizes, March\n\nid|size\n1|2,5\n3|5\"\n",
		"a title like a name":  "Size;\nid;size\n1;2,5\n3;5\"\n",
		"spaces":               "id, size\n1, \"2,5\"\n3, 5\"\n",
		"a separator too many": "id;size;\n1;2,5;\n3;5\"\n",
		"joined files":         "id;size\n1;2,5\n\ufeff\"ID\";\"size\"\n3;5\"\n",
		"UTF-16":               "\xff\xfe" + strings.Join(strings.Split("id\tsize\r\n1\t2,5\r\n3\t5\"\r\n", ""), "\x00") + "\x00",
	} {
		inFolder(t, "f", text)
		for _, f := range []Format{{Kind: CSV}, {Columns: []string{"ID", "size"}}} {
			for _, size := range []int{2, 1000} {
				if got, err := readTable(t, f, size); fmt.Sprintf("%q", got) != `["1" "2,5" "3" "5\""]` {
					t.Errorf("%s, %v, splits of %d: got %q, %v", name, f.Columns, size, got, err)
				}
			}
		}
	}
}

func TestBadTablesNameTheirFault(t *testing.T) {
	for _, c := range []struct {
		format     Format
		text, want string
	}{
		{Format{Kind: CSV}, "a,b;c\n1,2;3\n", "either ',' or ';' could separate the fields"},
		{Format{Kind: CSV}, "Date:,today,\na,b,c\n1,2,3\n", `the row "Date:,today," could be a title or the header`},
		{Format{Kind: CSV}, "a,b\n1,2\n3\n", "the file has 2 columns, but this row has 1"},
		{Format{Kind: CSV}, "a,b\n1,2,3\n4,5,6\n", `the row "a,b" could be a title or the header`},
		{Format{Kind: CSV}, "a,b\n1,\"2\n3,4\n", "the row at offset 4 opens a quote that is never closed"},
		{Format{Kind: CSV}, "a,b\nTotal,1\nx,2\nTotal,3\n,\n", `seems to hold totals; leave it out with --skip-bad-records 1, or give --keep-totals: "Total,3"`},
		{Format{Columns: []string{"a"}}, "a,b,a\n1,2,3\n", `columns 1 and 3 are both called "a"`},
		{Format{Columns: []string{"2"}}, "a,b\n", "give --no-header"},
		{Format{Columns: []string{"a"}}, "{\"a\":1}\n", "give --format jsonl"},
		{Format{Kind: JSONL, Columns: []string{"a"}}, "[\n{\"a\":1}\n]\n", "this is one JSON array"},
		{Format{Kind: JSONL, Columns: []string{"a"}}, "[1]\n", `not a JSON object: "[1]"`},
		{Format{Columns: []string{"1", "2"}}, "id,n,x\n7,5,3\n1,4,2\n3,6,5\n", "give --no-header"},
		{Format{Kind: CSV}, "id,tags\n1,a|b\n2,c|d\n3,e|f,g\n4,h|i,j\n", "could separate the fields"},
		{Format{Kind: CSV}, "Oslo,1\nRome,2\n", "could be the header or data"},
		{Format{Kind: CSV}, "a,b\n1,\"2\n3,\"4\"\n", "opens a quote that is not rightly closed"},
		{Format{Kind: JSONL, Columns: []string{"a"}}, "{\"a\":1}{\"a\":2}\n", "not a line of valid JSON"},
		{Format{Kind: JSONL, Columns: []string{"a"}}, "{\"a\":1,\"b\":tru}\n", "not a line of valid JSON"},
		{Format{Kind: JSONL}, "{\"a\":1\n", "not a line of valid JSON"},
		{Format{Kind: JSONL}, "{\"a\":1} \"\n", "not a line of valid JSON"},
	} {
		inFolder(t, "f", c.text)
		if got, err := readTable(t, c.format, 1000); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gives %q, %v; want %s", c.text, got, err, c.want)
		}
	}
}

func TestASurveyAndAParseAgreeOnAnyLine(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 50_000 {
		p, line := csvParser{dialect: dialect{',', true, r.IntN(2) == 0}}, []byte{}
		for range r.IntN(12) {
			line = append(line, `"", x`[r.IntN(5)])
		}
		if p.endsOpen(line, false) != p.split(line) || p.endsOpen(line, true) != p.split(append([]byte("\"\n"), line...)) {
			t.Fatalf("they differ on %q, if padded is %t", line, p.padded)
		}
	}
}
