package dashboard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/plan"
)

const rowsPerPage = 50

type jobRow struct {
	api.Job
	Status string // its state, or waiting
	Bar    bar
	Left   string
}

func newJobRow(job api.Job) jobRow {
	row := jobRow{Job: job, Status: string(job.State)}
	var done, progress, tasks float64
	for _, s := range job.Stages {
		done, progress, tasks = done+float64(s.Done), progress+s.Progress, tasks+float64(s.Tasks)
	}
	label := humanize.Commaf(done) + " of " + humanize.Commaf(tasks) + " tasks"
	if row.Bar = newBar("progress "+tones[row.Status], done, progress-done, tasks, label, label); job.State != api.Running {
		return row
	}
	// It takes tasks to be alike. Only those that have ended count, since a task may read all of its input and then think.
	if elapsed := time.Since(job.Submitted); job.Waiting != "" {
		row.Status = "waiting"
	} else if done > 0 && elapsed > 2*time.Second {
		row.Left = "about " + duration(time.Duration(float64(elapsed)*min((tasks-done)/done, 1e5)).Round(time.Second)+time.Second)
	}
	return row
}

func jobRows(jobs []api.Job) (rows []jobRow) {
	for _, job := range jobs {
		rows = append(rows, newJobRow(job))
	}
	return rows
}

// olderPager leads on from a list whose last ID is given, if there is more.
func (v *visit) olderPager(more bool, last any) (p pager) {
	if v.number("before") > 0 {
		p.Back, p.BackLabel = v.with("before", ""), "Newest"
	}
	if more {
		p.On, p.OnLabel = v.with("before", fmt.Sprint(last)), "Older"
	}
	return p
}

func showJobs(v *visit) page {
	data := struct {
		api.JobsQuery
		States []api.JobState
		Jobs   []jobRow
		Pager  pager
	}{States: []api.JobState{api.Running, api.Succeeded, api.Failed, api.Cancelled}}
	data.JobsQuery = api.JobsQuery{
		Before: plan.JobID(v.number("before")), Search: strings.TrimSpace(v.FormValue("search")), State: api.JobState(v.FormValue("state")), Run: api.RunID(v.number("run")), Limit: rowsPerPage,
	}
	found := ask(v, api.ListJobs, data.JobsQuery)
	if data.Jobs, data.Pager = jobRows(found.Jobs), v.olderPager(false, 0); found.More {
		data.Pager = v.olderPager(true, found.Jobs[len(found.Jobs)-1].ID)
	}
	return page{Title: "Jobs", Section: "jobs", template: "jobs", data: data}
}

func showJob(v *visit) page {
	type stageRow struct {
		api.Stage
		Bar bar
	}
	var data struct {
		jobRow
		Owned           bool
		StageRows       []stageRow
		Counters        map[string]int64
		Timeline        timeline
		Logs            []api.Attempt
		Earlier, Logged pager
	}
	id := plan.JobID(v.number("id"))
	data.jobRow, data.Counters = newJobRow(ask(v, api.GetJob, api.JobQuery{ID: id})), map[string]int64{}
	for _, s := range data.Stages {
		label := fmt.Sprintf("%s of %s", humanize.Comma(int64(s.Done)), humanize.Comma(int64(s.Tasks)))
		data.StageRows = append(data.StageRows, stageRow{s, newBar("progress "+tones[string(data.State)], float64(s.Done), s.Progress-float64(s.Done), float64(s.Tasks), label, label)})
		for name, n := range s.Counters {
			if s.Kind != plan.Sample { // which maps some of the input a second time
				data.Counters[name] += n
			}
		}
	}
	attempts := ask(v, api.JobTimeline, api.TimelineQuery{ID: id, Before: v.number("before")})
	data.Timeline, data.Earlier = newTimeline(attempts.Spans, data.Submitted), v.olderPager(attempts.Earlier > 0, attempts.Earlier)
	if data.Owned = v.owns(data.Owner); data.Owned {
		logs := ask(v, api.JobLogs, api.LogsQuery{ID: id, After: v.number("after"), Limit: rowsPerPage})
		if data.Logs = logs.Attempts; v.number("after") > 0 {
			data.Logged.Back, data.Logged.BackLabel = v.with("after", ""), "First"
		}
		if logs.More {
			data.Logged.On, data.Logged.OnLabel = v.with("after", fmt.Sprint(logs.Attempts[len(logs.Attempts)-1].Serial)), "Later"
		}
	}
	return page{Title: fmt.Sprint("Job ", id), Section: "jobs", template: "job", data: data}
}

func cancelJob(v *visit) page {
	ask(v, api.CancelJob, api.JobQuery{ID: plan.JobID(v.number("id"))})
	return page{Section: "jobs", redirect: link("job", "id", v.number("id"))}
}

// A timeline has a row for each node, with a lane for each attempt that it ran at once.
type timeline struct {
	Rows   []timelineRow
	Blocks []timelineBlock
	Times  []tick
	Height int
}

type timelineRow struct {
	Node string
	Y    int
}

type timelineBlock struct {
	X, Width, Class, Title string
	Y                      int
}

func newTimeline(spans []api.Span, submitted time.Time) (t timeline) {
	const laneHeight, rowGap = 16, 6
	if len(spans) == 0 {
		return t
	}
	now, byNode := time.Now(), map[string][]api.Span{}
	slices.SortStableFunc(spans, func(a, b api.Span) int { return a.Started.Compare(b.Started) })
	start, length := spans[0].Started, time.Millisecond
	for _, s := range spans {
		s.Ended = cmp.Or(s.Ended, now)
		byNode[s.Node], length = append(byNode[s.Node], s), max(length, s.Ended.Sub(start))
	}
	at := func(d time.Duration) string { return percent(float64(d), float64(length)) }
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		t.Rows = append(t.Rows, timelineRow{node, t.Height})
		var lanes []time.Time // when each is free
		for _, s := range byNode[node] {
			lane := slices.IndexFunc(lanes, func(free time.Time) bool { return !free.After(s.Started) })
			if lane < 0 {
				lane, lanes = len(lanes), append(lanes, time.Time{})
			}
			lanes[lane] = s.Ended
			class, title := describeSpan(s)
			t.Blocks = append(t.Blocks, timelineBlock{at(s.Started.Sub(start)), at(max(s.Ended.Sub(s.Started), length/400)), class, title, t.Height + lane*laneHeight})
		}
		t.Height += len(lanes)*laneHeight + rowGap
	}
	for quarter := range time.Duration(5) {
		t.Times = append(t.Times, tick{at(length * quarter / 4), duration(start.Sub(submitted) + length*quarter/4)})
	}
	return t
}

func describeSpan(s api.Span) (class, title string) {
	class, title = "remote", fmt.Sprintf("%s on %s: %s, %s", s.Task, s.Node, s.Outcome, took(s.Started, s.Ended))
	switch {
	case s.Outcome == "preempted" || s.Outcome == "outrun":
		class = s.Outcome
	case s.Outcome != "succeeded" && s.Outcome != "running":
		class = "failed"
	case s.Local:
		class = "local"
	case !strings.HasPrefix(s.Task, string(plan.Map)):
		class = "other"
	}
	if s.Local {
		title += ", local"
	}
	if s.Backup {
		class, title = class+" backup", title+", a backup"
	} else if s.Retry {
		class, title = class+" retry", title+", a retry"
	}
	if s.Outcome == "running" {
		class += " running"
	}
	return class, title
}
