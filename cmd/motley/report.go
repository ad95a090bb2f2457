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

	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/task"
	"github.com/motley/motley/manager/core"
)

// slowReduce is how long a lone reducing filter takes before it earns a hint.
const slowReduce = 3 * time.Second

func printError(w io.Writer, err error) {
	fmt.Fprintf(w, "motley: %s\n", printable(err.Error()))
	failure, ok := errors.AsType[*core.Failure](err)
	if !ok {
		return
	}
	if failure.Where != "" {
		fmt.Fprintf(w, "  input: %s\n", printable(failure.Where))
	}
	fmt.Fprintf(w, "  task:  %s, on node %s\n", failure.Task, failure.Node)
	if failure.Log != "" {
		fmt.Fprintln(w, "  stderr:")
		printIndented(w, "    ", failure.Log)
	}
}

func printLogs(w io.Writer, logs []core.Log) {
	for _, log := range logs {
		printIndented(w, log.Task+": ", log.Text)
	}
}

func printIndented(w io.Writer, prefix, text string) {
	for line := range strings.Lines(text) {
		fmt.Fprintln(w, prefix+printable(strings.TrimRight(line, "\r\n")))
	}
}

func printSummary(w io.Writer, e core.Ending, elapsed time.Duration, o runOptions) {
	fmt.Fprintf(w, "done in %s\n", seconds(elapsed))
	var total task.Stats
	for _, s := range e.Stages {
		fmt.Fprintf(w, "  %-7s %s\n", s.Kind+":", describeStage(s))
		if s.Kind != plan.Sample { // which maps some of the input a second time
			total.Add(s.Stats)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(total.Counters)) {
		fmt.Fprintf(w, "  counter %s: %d\n", printable(name), total.Counters[name])
	}
	last := e.Stages[len(e.Stages)-1]
	if o.reduce != "" && !builtin.Reducer(o.reduce).Known() && o.request.Reducers == 0 && last.Elapsed > slowReduce {
		fmt.Fprintln(w, "hint: a reducing filter runs as one task; if yours looks at one key at a time, --reducers N is faster")
	}
}

func describeStage(s core.StageSummary) string {
	text := english.Plural(s.Tasks, "task", "") + " in " + seconds(s.Elapsed)
	if s.Reruns > 0 {
		text += fmt.Sprintf(" (%s)", english.Plural(s.Reruns, "rerun", ""))
	}
	text += ", read " + size(s.Stats.InputBytes)
	if s.Kind != plan.Reduce {
		text += fmt.Sprintf(" (%s)", english.Plural(int(s.Stats.InputRecords), "line", ""))
	}
	if s.Kind == plan.Sample {
		return text
	}
	text += fmt.Sprintf(", emitted %s, wrote %s", english.Plural(int(s.Stats.EmittedRecords), "record", ""), size(s.Stats.OutputBytes))
	if s.Stats.SpilledBytes > 0 {
		text += ", spilled " + size(s.Stats.SpilledBytes)
	}
	return text
}

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

func seconds(d time.Duration) string { return fmt.Sprintf("%.2fs", d.Seconds()) }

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
