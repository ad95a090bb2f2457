package input

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// A Kind is a way to cut text into records.
type Kind string

// The kinds. A record of any but Lines is a row, which has fields with names.
const (
	Lines Kind = "lines"
	CSV   Kind = "csv"
	TSV   Kind = "tsv"
	JSONL Kind = "jsonl"
	Whole Kind = "whole"

	// Tuples are the lines of a workflow's relation.
	Tuples Kind = "tuples"
)

// A Format says how to read files. The zero Format is lines of bytes.
type Format struct {
	Kind       Kind     `json:"kind,omitempty" enum:"lines,csv,tsv,jsonl,whole" doc:"By default lines; with columns, csv or jsonl by the file's name"`
	Columns    []string `json:"columns,omitempty" doc:"The fields to read, in order; by default all"`
	Separator  string   `json:"separator,omitempty" doc:"Of CSV fields; by default whichever of , ; | and tab fits the file"`
	NoHeader   bool     `json:"no_header,omitempty" doc:"The columns are called 1, 2 and so on"`
	NoQuotes   bool     `json:"no_quotes,omitempty"`
	KeepTotals bool     `json:"keep_totals,omitempty" doc:"A last row that starts with Total is data"`
	Encoding   string   `json:"encoding,omitempty" doc:"Of files with no byte-order mark"`

	Names []string `json:"-" cbor:"Names,omitempty"` // of the fields of Tuples
}

const maxColumns = 20_000

var wholeColumns = []string{"name", "content"}

// Check returns what is wrong with f.
func (f Format) Check() error {
	_, err := f.encoding()
	switch {
	case err != nil:
		return fmt.Errorf("%.50q is not a known encoding, such as utf-8, windows-1252, utf-16le or shift_jis", f.Encoding)
	case f.Kind == Tuples && f.Names != nil:
		_, err := header{names: f.Names}.pick(f.Columns, false)
		return err
	case !slices.Contains([]Kind{"", Lines, CSV, TSV, JSONL, Whole}, f.Kind):
		return fmt.Errorf("the format must be lines, csv, tsv, jsonl or whole, not %.50q", f.Kind)
	case len(f.Columns) > maxColumns || slices.Contains(f.Columns, ""):
		return fmt.Errorf("columns must have names, and be at most %d", maxColumns)
	case f.Kind == Lines && f.Columns != nil:
		return errors.New("lines have no columns; give --format csv, tsv or jsonl")
	case f.Kind == Whole && slices.ContainsFunc(f.Columns, func(c string) bool { return !slices.Contains(wholeColumns, c) }):
		return errors.New("a whole file has only the columns name and content")
	case f.Separator != "" && (len(f.Separator) != 1 || f.Separator[0] >= 0x80 || strings.ContainsAny(f.Separator, "\"\r\n")):
		return fmt.Errorf("the separator must be one ASCII character, and no quote or line end, not %.50q", f.Separator)
	case f.hasCSVOptions() && f.Kind != "" && f.Kind != CSV && f.Kind != TSV:
		return fmt.Errorf("--separator, --no-header and --no-quotes are for csv and tsv, not %s", f.Kind)
	}
	return nil
}

func (f Format) hasCSVOptions() bool { return f.Separator != "" || f.NoHeader || f.NoQuotes }

// Or fills in what f leaves open.
func (f Format) Or(other Format) Format {
	if f.Columns == nil {
		f.Columns = other.Columns
	}
	if f.Kind == "" || f.Kind == other.Kind {
		f.Separator, f.NoHeader, f.NoQuotes = cmp.Or(f.Separator, other.Separator), f.NoHeader || other.NoHeader, f.NoQuotes || other.NoQuotes
	}
	f.Kind, f.Encoding, f.KeepTotals = cmp.Or(f.Kind, other.Kind), cmp.Or(f.Encoding, other.Encoding), f.KeepTotals || other.KeepTotals
	return f
}

// kindOf returns how a file is read. It counts TSV as CSV.
func (f Format) kindOf(file File) Kind {
	name := strings.ToLower(file.Name)
	if file.compressed() {
		name = strings.TrimSuffix(name, file.extension())
	}
	switch {
	case f.Kind == TSV || f.hasCSVOptions():
		return CSV
	case f.Kind != "" || f.Columns == nil:
		return cmp.Or(f.Kind, Lines)
	case slices.Contains([]string{".jsonl", ".ndjson", ".json"}, filepath.Ext(name)):
		return JSONL
	}
	return CSV
}

// encoding returns nil for UTF-8, whose bytes pass through unchanged.
func (f Format) encoding() (encoding.Encoding, error) {
	e, err := htmlindex.Get(cmp.Or(strings.Replace(strings.ToLower(f.Encoding), "latin-", "latin", 1), "utf-8"))
	if name, _ := htmlindex.Name(e); err != nil || name == "utf-8" {
		return nil, err
	}
	return e, nil
}

// splittable reports whether a file can be read from the middle. One whose start
// cannot be read is left to its task, which says why.
func (f Format) splittable(file File, shelf Shelf) bool {
	if e, _ := f.encoding(); e != nil || f.Kind == Whole || file.compressed() {
		return false
	}
	head, err := shelf.Head(file)
	return err == nil && (markOf(head).encoding == nil || f.Kind == Tuples)
}
