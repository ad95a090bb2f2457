package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/sqlbox"
	"github.com/motley/motley/internal/tuple"
	"github.com/motley/motley/manager/local"
)

// records are what a cluster and this machine's history can both tell.
type records interface {
	Run(context.Context, api.RunQuery) (api.Run, error)
	Runs(context.Context) iter.Seq2[api.Run, error]
	CancelRun(context.Context, api.RunID) (api.Run, error)
	Select(context.Context, string) (api.Table, error)
}

// A place is the user's cluster or, if session is nil, this machine.
type place struct {
	records
	session *session
	history *local.History
	home    *home
}

// inPlace lets act work in the cluster that the user is logged in to, or else here.
func inPlace(ctx context.Context, here, quiet bool, scratchRoot string, act func(place) error) error {
	token, err := configuredToken()
	if err != nil && !here {
		return err
	}
	var p place
	if p.home, err = openHome(scratchRoot); err != nil {
		return err
	}
	defer p.home.close()
	if token == "" || here {
		if p.history, err = p.home.openHistory(ctx); err != nil {
			return err
		}
		defer p.history.Close()
		p.records = p.history
	} else {
		if p.session, err = openSession(quiet); err != nil {
			return err
		}
		defer p.session.close()
		p.records = p.session.Client
	}
	return act(p)
}

// placeCommand is clusterCommand for one that works on this machine too.
func placeCommand(use, short string, act func(ctx context.Context, p place, args []string) error) *cobra.Command {
	var here bool
	cmd := commandWithArgs(use, short)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return inPlace(cmd.Context(), here, false, "", func(p place) error { return act(cmd.Context(), p, args) })
	}
	cmd.Flags().BoolVar(&here, "local", false, "use this machine's history, even if you are logged in to a cluster")
	return cmd
}

func sqlCommand() *cobra.Command {
	var asJSON bool
	cmd := placeCommand("sql QUERY", "Query the history of runs, jobs, tasks, nodes and files", func(ctx context.Context, p place, args []string) error {
		query := []byte(args[0])
		if args[0] == "-" {
			var err error
			if query, err = io.ReadAll(transform.NewReader(io.LimitReader(readUntil(ctx, os.Stdin), 2*sqlbox.MaxQueryBytes+4), unicode.BOMOverride(transform.Nop))); err != nil {
				return err
			}
		}
		answer, err := p.Select(ctx, string(query))
		if err != nil {
			return err
		}
		rows := make([]namedRow, len(answer.Rows))
		for i, values := range answer.Rows {
			rows[i] = namedRow{answer.Columns, values}
		}
		return printList(rows, asJSON, table(strings.Join(mapEach(answer.Columns, oneLine), "\t"), namedRow.cells))
	})
	cmd.Long = cmd.Short + `.

QUERY is one SELECT in SQLite's dialect, or - for stdin. The views are runs,
activities, jobs, tasks, attempts, counters, files, job_files and nodes.`
	cmd.Example = `  motley sql 'SELECT id, name, state, seconds FROM jobs ORDER BY id DESC LIMIT 5'
  motley sql 'SELECT node, count(*), avg(seconds) FROM attempts GROUP BY node'`
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func mapEach[T, U any](items []T, f func(T) U) []U {
	mapped := make([]U, len(items))
	for i, item := range items {
		mapped[i] = f(item)
	}
	return mapped
}

// A namedRow is a JSON object that keeps the order of its columns.
type namedRow struct {
	columns []string
	values  []any
}

func (r namedRow) cells() []any {
	return mapEach(r.values, func(value any) any {
		if x, isFloat := value.(float64); isFloat {
			return string(tuple.AppendFloat(nil, x))
		}
		return cmp.Or(value, any(""))
	})
}

func (r namedRow) MarshalJSON() ([]byte, error) {
	var text bytes.Buffer
	out := json.NewEncoder(&text)
	out.SetEscapeHTML(false)
	for i, column := range r.columns {
		if slices.Contains(r.columns[:i], column) {
			column = fmt.Sprint(column, ":", i+1) // or a reader would lose one of the two
		}
		text.WriteByte("{,"[min(i, 1)])
		err := out.Encode(column)
		if text.WriteByte(':'); cmp.Or(err, out.Encode(r.values[i])) != nil {
			return nil, fmt.Errorf("the column %s has no form in JSON", column)
		}
	}
	return append(text.Bytes(), '}'), nil
}
