package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/motley/motley/internal/api"
)

// A follower tells of each activity of a run as it ends. It is safe for concurrent use.
type follower struct {
	records records
	meter   *meter
	quiet   bool

	mu    sync.Mutex
	query api.RunQuery
	run   api.Run
}

func newFollower(r records, id api.RunID, m *meter, quiet bool) *follower {
	return &follower{records: r, meter: m, quiet: quiet, query: api.RunQuery{ID: id}}
}

// follow returns once the run has ended, with an error unless it succeeded.
func (f *follower) follow(ctx context.Context) error {
	defer f.meter.remove()
	for {
		switch err := f.report(ctx); {
		case err != nil:
			return err
		case f.run.State == api.Succeeded:
			f.say("done in %.2fs", f.run.Ended.Sub(f.run.Submitted).Seconds())
			if !slices.ContainsFunc(f.run.Plan, func(p api.Planned) bool { return p.Output != "" }) {
				f.say("the workflow has no outputs; 'motley flow cat %d RELATION' prints a relation", f.run.ID)
			}
			return nil
		case f.run.Failure != nil:
			return f.run.Failure
		case f.run.State != api.Running:
			return fmt.Errorf("run %d has ended as %s", f.run.ID, f.run.State)
		}
		f.query.WaitSeconds = 0.25
	}
}

func (f *follower) say(format string, args ...any) {
	if !f.quiet {
		f.meter.say(oneLine(fmt.Sprintf(format, args...)))
	}
}

// report tells what has happened since the last call.
func (f *follower) report(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	run, err := f.records.Run(ctx, f.query)
	if err != nil {
		return err
	}
	if f.run.ID == 0 {
		f.say("run %d of %s", run.ID, run.Name)
	}
	f.run = run
	shown := false
	for _, a := range run.Activities {
		switch f.query.After = max(f.query.After, a.Serial); {
		case a.State != api.Running:
			f.tell(a)
		case a.Progress != nil && !shown:
			f.meter.showJob(activityName(a)+": ", *a.Progress)
			shown = true
		}
	}
	return nil
}

func (f *follower) tell(a api.Activity) {
	if a.Into == "" && !isPlainInput(f.run, a) {
		f.say("  %s: %s", activityName(a), describeActivity(a))
	}
	if a.Skipped > 0 { // nothing is left out in silence
		f.meter.say(fmt.Sprintf("%s skipped %s", activityName(a), english.Plural(int(a.Skipped), "bad record or file", "bad records or files")))
	}
	for _, skip := range a.Skips {
		f.meter.say(oneLine(fmt.Sprintf("    %s: %s", skip.Where, skip.Cause)))
	}
}

func isPlainInput(run api.Run, a api.Activity) bool {
	return slices.ContainsFunc(run.Plan, func(p api.Planned) bool { return p.Name == a.Name && p.Operator == "read" && p.Fields == nil })
}

func activityName(a api.Activity) string {
	if a.Round == 0 {
		return a.Name
	}
	return fmt.Sprintf("%s, round %d", a.Name, a.Round)
}

func describeActivity(a api.Activity) string {
	text := string(a.State)
	switch {
	case a.Into != "":
		return text + ", with " + a.Into
	case a.State == api.Succeeded:
		text = fmt.Sprintf("done in %.2fs", a.Ended.Sub(a.Started).Seconds())
	case a.Progress != nil:
		for _, stage := range a.Progress.Stages {
			text += fmt.Sprintf(", %s %d/%d", stage.Kind, stage.Done, stage.Tasks)
		}
	}
	if a.State == api.Succeeded || a.State == api.Reused {
		text += fmt.Sprintf(", %s, %s", count(int(a.Tuples), "tuple"), size(a.Bytes))
	}
	switch {
	case a.State == api.Reused || a.Activations == 0:
	case a.State != api.Succeeded:
		text += ", " + count(a.Activations, "activation") + " finished"
	case a.Kept > 0:
		text += fmt.Sprintf(", %s (%d kept from before)", count(a.Activations, "activation"), a.Kept)
	default:
		text += ", " + count(a.Activations, "activation")
	}
	if a.Reason != "" {
		text += "; " + a.Reason
	}
	return text
}

func elapsed(start, end time.Time) time.Duration {
	return cmp.Or(end, time.Now()).Sub(start).Round(10 * time.Millisecond)
}

func showRun(w io.Writer, run api.Run) {
	printRow(w, "workflow", run.Name)
	if run.ID != 0 {
		printRow(w, "run", run.ID)
		printRow(w, "owner", run.Owner)
		printRow(w, "state", run.State)
		printRow(w, "submitted", run.Submitted)
		printRow(w, "took", elapsed(run.Submitted, run.Ended))
	}
	for _, name := range slices.Sorted(maps.Keys(run.Parameters)) {
		printRow(w, "parameter", name+"="+run.Parameters[name])
	}
	fmt.Fprintln(w)
	for _, p := range run.Plan {
		showPlanned(w, p, run)
	}
	if run.Failure != nil {
		fmt.Fprintf(w, "\ncause: %s\n", printable(run.Failure.Cause))
		printFailure(w, run.Failure)
	}
}

// showPlanned shows an activity, and how its last round stands.
func showPlanned(w io.Writer, p api.Planned, run api.Run) {
	indent, what := map[bool]string{true: "    "}[p.Loop != ""], strings.TrimSpace(p.Operator+" "+p.Runs)
	if p.From != nil {
		what += " from " + strings.Join(p.From, ", ")
	}
	if p.With != nil {
		what += " with " + strings.Join(p.With, ", ")
	}
	line := func(text string) { fmt.Fprintln(w, indent+oneLine(text)) }
	line(p.Name + ": " + strings.Join(append([]string{what}, p.Notes...), "; "))
	if p.Fields != nil {
		line(fmt.Sprintf("  gives %s %v", p.Gives, p.Fields))
	}
	if p.Output != "" {
		line("  output " + p.Output)
	}
	for _, a := range slices.Backward(run.Activities) {
		if a.Name != p.Name || isPlainInput(run, a) {
			continue
		}
		line("  " + map[bool]string{true: fmt.Sprintf("round %d: ", a.Round)}[a.Round > 0] + describeActivity(a))
		for _, name := range slices.Sorted(maps.Keys(a.Counters)) {
			line(fmt.Sprintf("  counter %s: %d", name, a.Counters[name]))
		}
		return
	}
}
