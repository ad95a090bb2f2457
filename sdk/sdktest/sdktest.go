// Package sdktest runs an SDK job natively and in memory, for unit tests and
// debuggers:
//
//	result, err := sdktest.Run(job, "to be\nor not to be\n")
//
// The result is that of "motley run" with one map task and one reducer.
package sdktest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/motley/motley/sdk"
)

// A Result is what a job made.
type Result struct {
	Output   string // each line ends in LF
	Counters map[string]int64
}

// A record is a key, and then nothing or a tab and a value.
type record struct{ key, rest string }

// Run runs job over the lines of input.
func Run(job sdk.Job, input string) (Result, error) {
	if job.MapRow != nil {
		return Result{}, errors.New("the job reads rows; use RunRows")
	}
	var lines [][]string
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(input, "\ufeff"))) {
		lines = append(lines, []string{strings.TrimSuffix(line, "\n")})
	}
	return RunRows(job, lines...)
}

// RunRows runs job over rows, each with a field for each of the job's Columns.
func RunRows(job sdk.Job, rows ...[]string) (Result, error) {
	r := run{job: job, counters: map[string]int64{}}
	var records []record
	for _, row := range rows {
		if len(row) != r.width("map") {
			return Result{}, fmt.Errorf("the row %q should have %d fields", row, r.width("map"))
		}
		for _, field := range row {
			records = append(records, record{key: field})
		}
	}
	records, err := r.serve("map", records)
	if err == nil && job.Combine != nil {
		records, err = r.reduce("combine", job.Combine, records)
	}
	if err == nil && (job.Reduce != nil || job.Sorted || job.SortValues || job.Numeric || job.Reverse || job.PartitionFields > 0) {
		records, err = r.reduce("reduce", cmp.Or[sdk.Reducer](job.Reduce, sdk.Identity), records)
	}
	var output strings.Builder
	for _, rec := range records {
		output.WriteString(rec.key + rec.rest + "\n")
	}
	return Result{output.String(), r.counters}, err
}

type run struct {
	job      sdk.Job
	counters map[string]int64
}

func (r run) reduce(phase string, reducer sdk.Reducer, records []record) ([]record, error) {
	builtin, isBuiltin := reducer.(sdk.Builtin)
	slices.SortStableFunc(records, func(a, b record) int {
		if a.key == b.key && (r.job.SortValues || builtin == sdk.Distinct) {
			return r.compare(phase, a.rest, b.rest)
		}
		return r.compare(phase, a.key, b.key)
	})
	if isBuiltin {
		return runBuiltin(builtin, records)
	}
	return r.serve(phase, records)
}

var leadingNumber = regexp.MustCompile(`^ *[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?`)

func (r run) compare(phase, a, b string) int {
	if phase == "reduce" && r.job.Reverse {
		a, b = b, a
	}
	if phase != "reduce" || !r.job.Numeric {
		return strings.Compare(a, b)
	}
	value := func(field string) *big.Rat {
		n, _ := new(big.Rat).SetString(cmp.Or(strings.TrimSpace(leadingNumber.FindString(field)), "0"))
		return n
	}
	return slices.CompareFunc(strings.Split(a, "\t"), strings.Split(b, "\t"), func(x, y string) int {
		return cmp.Or(value(x).Cmp(value(y)), strings.Compare(x, y))
	})
}

// width returns how many records make one row.
func (r run) width(phase string) int {
	if phase == "map" {
		return max(len(r.job.Columns), 1)
	}
	return 1
}

// The guest protocol, which docs/protocol.md specifies.
const (
	headerSize   = 8 // and the greeting's
	kindRecords  = 1
	kindCounters = 2
	sameKey      = 1<<32 - 1
)

var le = binary.LittleEndian

// serve gives the job each record or row in a batch of its own, so that a slice kept
// past its time is overwritten here, as it would be at some point in a real run.
func (r run) serve(phase string, in []record) (out []record, err error) {
	var stdin, batch []byte
	for i, rec := range in {
		keySize, line := uint32(len(rec.key)), rec.key+rec.rest
		if phase != "map" && i > 0 && rec.key == in[i-1].key {
			keySize, line = sameKey, rec.rest
		}
		batch = append(le.AppendUint32(le.AppendUint32(batch, keySize), uint32(len(line))), line...)
		if (i+1)%r.width(phase) == 0 {
			stdin, batch = append(le.AppendUint32(le.AppendUint32(stdin, kindRecords), uint32(len(batch))), batch...), nil
		}
	}
	var stdout bytes.Buffer
	if err := r.job.Serve(phase, bytes.NewReader(stdin), &stdout); err != nil {
		return nil, err
	}
	for rest := stdout.Bytes()[headerSize:]; len(rest) > 0; {
		var kind uint32
		for kind, batch, rest = cut(rest); len(batch) > 0; {
			keySize, line, after := cut(batch)
			if batch = after; kind == kindCounters {
				n, _ := strconv.ParseInt(string(line[keySize+1:]), 10, 64) // the SDK wrote it
				r.counters[string(line[:keySize])] += n
			} else {
				out = append(out, record{string(line[:keySize]), string(line[keySize:])})
			}
		}
	}
	return out, nil
}

// cut splits off a batch and its kind, or a record and its key's size.
func cut(b []byte) (first uint32, body, rest []byte) {
	end := headerSize + le.Uint32(b[4:])
	return le.Uint32(b), b[headerSize:end], b[end:]
}
