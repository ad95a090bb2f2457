package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
)

// slowReduce is how long a lone reducing filter takes before it earns a hint.
const slowReduce = 3 * time.Second

func printError(w io.Writer, err error) {
	fmt.Fprintf(w, "motley: %s\n", printable(err.Error()))
	failure, ok := errors.AsType[*api.Failure](err)
	if ok {
		printFailure(w, failure)
	}
}

func printFailure(w io.Writer, failure *api.Failure) {
	if failure.Task == "" {
		return
	}
	if failure.Input != "" {
		fmt.Fprintf(w, "  input: %s\n", printable(failure.Input))
	}
	fmt.Fprintf(w, "  task:  %s, on node %s\n", failure.Task, failure.Node)
	if failure.Stderr != "" {
		fmt.Fprintln(w, "  stderr:")
		printIndented(w, "    ", failure.Stderr)
	}
}

// taskLogs keeps the start of what a job's successful attempts wrote to standard error.
type taskLogs struct {
	kept []api.Attempt
	size int
}

const maxLogBytes = 32 << 10

// add reports whether there is room for more.
func (l *taskLogs) add(a api.Attempt) bool {
	if a.Stderr != "" && a.Outcome == string(wire.Succeeded) && l.size < maxLogBytes {
		l.kept, l.size = append(l.kept, a), l.size+len(a.Stderr)
	}
	return l.size < maxLogBytes
}

func (l *taskLogs) print(w io.Writer) {
	for _, a := range l.kept {
		printIndented(w, a.Task+": ", a.Stderr)
	}
	if l.size >= maxLogBytes {
		fmt.Fprintln(w, "later tasks: [cut short]")
	}
}

func printIndented(w io.Writer, prefix, text string) {
	for line := range strings.Lines(text) {
		fmt.Fprintln(w, prefix+printable(strings.TrimRight(line, "\r\n")))
	}
}

func printSummary(w io.Writer, p api.Progress, elapsed time.Duration) {
	fmt.Fprintf(w, "done in %.2fs\n", elapsed.Seconds())
	printStages(w, p)
}

func printStages(w io.Writer, p api.Progress) {
	counters := map[string]int64{}
	for _, s := range p.Stages {
		fmt.Fprintf(w, "  %-7s %s\n", s.Kind+":", describeStage(s))
		if s.Status != "" && s.Kind != plan.Sample {
			fmt.Fprintf(w, "  status: %s\n", oneLine(s.Status))
		}
		for name, n := range s.Counters {
			if s.Kind != plan.Sample { // which maps some of the input a second time
				counters[name] += n
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counters)) {
		fmt.Fprintf(w, "  counter %s: %d\n", oneLine(name), counters[name])
	}
	printSkips(w, p)
	if p.Skew != nil {
		fmt.Fprintf(w, "skew: the median reducer read %s in %.2fs, but\n", size(p.Skew.Median.Bytes), p.Skew.Median.Seconds)
		for _, part := range p.Skew.Largest {
			fmt.Fprintf(w, "  reduce %d read %s in %.2fs", part.Index, size(part.Bytes), part.Seconds)
			if part.HotKeyBytes > 0 {
				fmt.Fprintf(w, "; its hottest key, %q, has about %s", part.HotKey, size(part.HotKeyBytes))
			}
			fmt.Fprintln(w)
		}
	}
}

func printSkips(w io.Writer, p api.Progress) {
	for _, s := range p.Stages {
		for _, name := range slices.Sorted(maps.Keys(s.Counters)) {
			if column, missing := strings.CutPrefix(name, "missing."); missing && s.Rows && s.Kind == plan.Map && s.Counters[name] == s.InputRecords {
				fmt.Fprintf(w, "warning: no row has a field called %q\n", column)
			}
		}
		skipped := s.SkippedRecords + s.SkippedFiles
		if s.Kind != plan.Map || skipped == 0 {
			continue
		}
		fmt.Fprintf(w, "skipped %s and %s\n", count(int(s.SkippedRecords), "bad record"), count(int(s.SkippedFiles), "bad file"))
		for _, skip := range s.Skips {
			fmt.Fprintf(w, "  %s: %s\n", oneLine(skip.Where), oneLine(skip.Cause))
		}
		if unlisted := skipped - int64(len(s.Skips)); unlisted > 0 && s.Skips != nil {
			fmt.Fprintf(w, "  and %d more\n", unlisted)
		}
	}
}

func printHint(w io.Writer, p api.Progress, o runOptions) {
	if o.Sample > 0 {
		fmt.Fprintf(w, "this was a trial on the first %s of each input\n", count(o.Sample, "record"))
	}
	if !o.reduce.isBuiltin() && o.Reducers == 0 && p.Stages[len(p.Stages)-1].Seconds > slowReduce.Seconds() {
		fmt.Fprintln(w, "hint: a reducing filter runs as one task; if yours looks at one key at a time, --reducers N is faster")
	}
}

func describeStage(s api.Stage) string {
	text := fmt.Sprintf("%s in %.2fs", count(s.Tasks, "task"), s.Seconds)
	if s.Done < s.Tasks {
		text = fmt.Sprintf("%d of %s done", s.Done, count(s.Tasks, "task"))
	}
	if s.Local > 0 && s.Kind == plan.Map {
		text += fmt.Sprintf(" (%d local)", s.Local)
	}
	if s.Reruns > 0 {
		text += fmt.Sprintf(" (%s)", count(s.Reruns, "rerun"))
	}
	if s.Backups > 0 {
		text += fmt.Sprintf(" (%s)", count(s.Backups, "backup"))
	}
	if s.Preempted > 0 {
		text += fmt.Sprintf(" (%d preempted)", s.Preempted)
	}
	text += ", read " + size(s.InputBytes)
	if s.Kind != plan.Reduce {
		text += fmt.Sprintf(" (%s)", count(int(s.InputRecords), map[bool]string{false: "line", true: "row"}[s.Rows]))
	}
	if s.Kind == plan.Sample {
		return text
	}
	text += fmt.Sprintf(", emitted %s, wrote %s", count(int(s.EmittedRecords), "record"), size(s.OutputBytes))
	if s.SpilledBytes > 0 {
		text += ", spilled " + size(s.SpilledBytes)
	}
	return text
}

func count(n int, noun string) string { return english.Plural(n, noun, "") }

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

// oneLine is printable for text that must not start a new line or column.
func oneLine(text string) string {
	return strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(printable(text))
}

// printable escapes whatever in text could drive a terminal.
func printable(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, n := utf8.DecodeRuneInString(text)
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) && (r != utf8.RuneError || n > 1) {
			b.WriteString(text[:n])
		} else {
			b.WriteString(strings.Trim(strconv.Quote(text[:n]), `"`))
		}
		text = text[n:]
	}
	return b.String()
}
