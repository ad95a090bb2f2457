package sim

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/settings"
)

// A trace has only times and bytes, so its tasks are modelled.
const (
	startSeconds   = 1.0
	bytesPerSecond = 8e6     // that a task reads or writes
	taskBytes      = 1 << 30 // the most that one task reads and writes

	maxTraceJobs, maxTraceTasks = 1_000_000, 50_000_000
	maxTraceSeconds             = 366 * 24 * 3600
)

var swimColumns = [...]string{"job", "submit time", "gap", "input bytes", "shuffle bytes", "output bytes"}

var totalRow = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum):?$`)

// ReadSWIM reads a trace in the form of the SWIM project: a line for each job, with
// the fields of swimColumns. Headings may come before the first job.
func ReadSWIM(r io.Reader) (Workload, error) {
	var jobs []Job
	var tasks int
	var firstRefusal error
	lines := bufio.NewScanner(transform.NewReader(r, textunicode.BOMOverride(transform.Nop)))
	lines.Split(scanLines)
	number := 1
	for ; lines.Scan(); number++ {
		fields := splitFields(lines.Text())
		if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		job, err := readSWIMJob(fields)
		if tasks += job.Maps + job.Reduces; len(jobs) == maxTraceJobs || tasks > maxTraceTasks {
			err = fmt.Errorf("more than the limit of %d jobs or %d tasks", maxTraceJobs, maxTraceTasks)
		}
		switch {
		case err == nil:
			jobs = append(jobs, job)
		case len(jobs) > 0 || !isHeading(fields):
			return nil, settings.LineError{Line: number, Cause: err}
		case firstRefusal == nil:
			firstRefusal = settings.LineError{Line: number, Cause: err}
		}
	}
	if err := lines.Err(); err != nil {
		return nil, settings.LineError{Line: number, Cause: err}
	}
	if len(jobs) == 0 {
		return nil, cmp.Or(firstRefusal, errors.New("the trace has no jobs"))
	}
	slices.SortStableFunc(jobs, func(a, b Job) int { return cmp.Compare(a.Submit, b.Submit) })
	for i := range slices.Backward(jobs) {
		jobs[i].Submit -= jobs[0].Submit
	}
	if span := jobs[len(jobs)-1].Submit; span > maxTraceSeconds {
		return nil, fmt.Errorf("the trace spans %.0f seconds, which is more than the limit of a year", span)
	}
	return func(uint64) []Job { return jobs }, nil
}

// scanLines ends a line at LF, CRLF or a lone CR.
func scanLines(data []byte, atEOF bool) (int, []byte, error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && data[i] == '\r' && i+1 < len(data) && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// splitFields splits at the first kind of separator that a line has, and drops
// empty fields at its ends.
func splitFields(line string) []string {
	line = strings.TrimFunc(line, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;|", r) })
	fields := strings.Fields(line)
	for _, separator := range []string{"\t", ";", "|", ","} {
		if strings.Contains(line, separator) {
			fields = strings.Split(line, separator)
			break
		}
	}
	for i, field := range fields {
		fields[i] = strings.Trim(field, `" `)
	}
	return fields
}

// isHeading tells a title or the names of the columns from a job with a mistake in it.
func isHeading(fields []string) bool {
	numbers := 0
	for _, field := range fields {
		if field != "" && unicode.IsDigit(rune(field[0])) {
			numbers++
		}
	}
	return numbers < 3
}

func readSWIMJob(fields []string) (Job, error) {
	if len(fields) != len(swimColumns) {
		return Job{}, fmt.Errorf("a job has %d fields, not %d: %s", len(swimColumns), len(fields), strings.Join(swimColumns[:], ", "))
	}
	if totalRow.MatchString(fields[0]) {
		return Job{}, fmt.Errorf("%q looks like a row of totals; remove it, or rename the job", fields[0])
	}
	var values [len(swimColumns)]float64
	for i := 1; i < len(fields); i++ {
		var err error
		if values[i], err = strconv.ParseFloat(fields[i], 64); err != nil || !(values[i] >= 0 && values[i] <= 1e15) {
			return Job{}, fmt.Errorf("%s must be a plain number from 0 to 1e15, not %.50q", swimColumns[i], fields[i])
		}
		if i >= 3 && values[i] != float64(int64(values[i])) {
			return Job{}, fmt.Errorf("%s must be a whole number, not %.50q", swimColumns[i], fields[i])
		}
	}
	in, shuffle, out := int64(values[3]), int64(values[4]), int64(values[5])
	j, mapped := Job{Name: fields[0], Submit: values[1], Storage: layout.Default, ShuffleBytes: shuffle}, in+out
	if shuffle > 0 {
		j.Reduces, mapped = int(min((shuffle+out)/taskBytes+1, plan.MaxReducers)), in+shuffle
		j.ReduceSeconds = startSeconds + float64(shuffle+out)/float64(j.Reduces)/bytesPerSecond
	}
	if j.Maps = int(max((in+blockBytes-1)/blockBytes, mapped/taskBytes+1)); j.Maps > input.MaxSplits {
		return Job{}, fmt.Errorf("the job would have more than the limit of %d maps", input.MaxSplits)
	}
	j.BlockBytes, j.MapSeconds = in/int64(j.Maps), startSeconds+float64(mapped)/float64(j.Maps)/bytesPerSecond
	return j, nil
}
