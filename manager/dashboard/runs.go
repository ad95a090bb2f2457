package dashboard

import (
	"cmp"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strings"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/flow"
)

func showRuns(v *visit) page {
	var data struct {
		Runs  []api.Run
		Pager pager
	}
	runs := ask(v, api.ListRuns, api.RunsQuery{Before: api.RunID(v.number("before"))}).Runs
	if data.Runs, data.Pager = runs[:min(len(runs), rowsPerPage)], v.olderPager(false, 0); len(runs) > rowsPerPage {
		data.Pager = v.olderPager(true, runs[rowsPerPage-1].ID)
	}
	return page{Title: "Workflows", Section: "runs", template: "runs", data: data}
}

func showRun(v *visit) page {
	type activityRow struct {
		api.Activity
		Bar *bar
	}
	var data struct {
		api.Run
		Owned   bool
		Graph   template.HTML
		Latest  []activityRow
		Earlier int // rounds of activities that are not listed
	}
	data.Run = ask(v, api.GetRun, api.RunQuery{ID: api.RunID(v.number("id"))})
	var graph strings.Builder
	v.err = cmp.Or(v.err, flow.Draw(&graph, data.Run, false))
	data.Owned, data.Graph = v.owns(data.Owner), template.HTML(graph.String()) // which Draw has escaped
	data.Earlier = max(len(data.Activities)-2*rowsPerPage, 0)
	for _, a := range slices.Backward(data.Activities[data.Earlier:]) {
		row := activityRow{Activity: a}
		if a.Progress != nil {
			row.Bar = new(newJobRow(api.Job{State: api.Running, Progress: *a.Progress}).Bar)
		}
		data.Latest = append(data.Latest, row)
	}
	return page{Title: fmt.Sprint("Run ", v.number("id")), Section: "runs", template: "run", data: data}
}

func cancelRun(v *visit) page {
	ask(v, api.CancelRun, api.RunQuery{ID: api.RunID(v.number("id"))})
	return page{Section: "runs", redirect: link("run", "id", v.number("id"))}
}

func showSQL(v *visit) page {
	const shown = 1000
	data := struct {
		Query string
		api.Table
		Ran     bool
		Count   int
		Refusal error
	}{Query: cmp.Or(v.FormValue("query"), "SELECT id, name, state, seconds FROM jobs ORDER BY id DESC LIMIT 20")}
	// A link may fill in a query, but only its visitor runs it.
	if data.Ran = v.Method == http.MethodPost; data.Ran {
		data.Table = ask(v, api.Select, api.Statement{SQL: data.Query})
		data.Count, data.Refusal, v.err = len(data.Rows), v.err, nil
		data.Rows = data.Rows[:min(len(data.Rows), shown)]
	}
	return page{Title: "SQL", Section: "sql", Still: true, template: "sql", data: data}
}
