package catalog

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/sqlbox"
)

// The limits on a user's query.
const (
	queryTime                  = 10 * time.Second
	queryMemory, maxValueBytes = 128 << 20, 256 << 10
	maxRows, maxAnswerBytes    = 100_000, 16 << 20
	valueOverhead              = 16
)

//go:embed views.sql
var views string

// A Query is a user's SQL over the views of what that user may see of the catalog at Path.
type Query struct {
	Path  string
	Who   api.Token
	Nodes []api.Node
	SQL   string
}

// Run returns within the time limit, but SQLite may then go on inside a function. So the
// process should end soon after.
func (q Query) Run(ctx context.Context) (api.Table, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, queryTime, fmt.Errorf("the query took longer than the limit of %s", queryTime))
	defer cancel()
	var table api.Table
	done := make(chan error, 1)
	go func() { done <- q.run(ctx, &table) }()
	select {
	case err := <-done:
		return table, err
	case <-ctx.Done():
		return api.Table{}, context.Cause(ctx)
	}
}

func (q Query) run(ctx context.Context, table *api.Table) error {
	err := sqlbox.With(ctx, ":memory:", sqlbox.Limits{MemoryBytes: queryMemory, ValueBytes: maxValueBytes}, func(db sqlbox.DB) error {
		if err := q.showViews(db); err != nil {
			return err
		}
		stmt, err := db.Select(q.SQL)
		if err == nil {
			*table, err = readTable(stmt)
		}
		return err
	})
	if err != nil && strings.HasPrefix(err.Error(), "no such table") {
		err = fmt.Errorf("%w; the views are runs, activities, jobs, tasks, attempts, counters, files, job_files and nodes", err)
	}
	return err
}

var macro = regexp.MustCompile(`\$(\w+)(?:\(([\w.]+)\))?`)

// showViews attaches the catalog under a name that cannot be guessed, and hides each of
// its tables behind a view of the same name.
func (q Query) showViews(db sqlbox.DB) error {
	macros := map[string]string{
		"catalog": "c" + rand.Text(), "fence": "LIMIT -1", "owns": "? = " + sqlite3.Quote(q.Who.Name),
		"time":    "strftime('%Y-%m-%d %H:%M:%f', nullif(?, 0) / 1000.0, 'unixepoch')",
		"seconds": fmt.Sprintf("(iif(ended, ended, %d) - ?) / 1000.0", time.Now().UnixMilli()),
	}
	if q.Who.Role == api.Admin {
		macros["owns"], macros["fence"] = "1", ""
	}
	if macros["sees"] = macros["owns"]; q.Who.Role == api.Viewer {
		macros["sees"] = "1"
	}
	script := macro.ReplaceAllStringFunc(views, func(use string) string {
		m := macro.FindStringSubmatch(use)
		return strings.Replace(macros[m[1]], "?", m[2], 1)
	})
	tx := &Tx{conn: &conn{db.Conn, map[string]*sqlite3.Stmt{}}}
	tx.err = db.Exec(fmt.Sprintf("PRAGMA temp_store = MEMORY; PRAGMA busy_timeout = 5000; ATTACH %s AS %s; %s", sqlite3.Quote(q.Path), macros["catalog"], script))
	for _, n := range q.Nodes {
		tx.run("INSERT INTO main.nodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", n.Name, n.Rack, n.State, n.Platform, n.Cores, n.MemoryBytes,
			n.EAC, n.Running, n.Speed, n.OthersCores, n.OthersMemoryBytes, n.Space.UsedBytes, n.Space.FreeBytes)
	}
	// One transaction, so that no table comes after these have been hidden.
	tx.run("BEGIN")
	for _, name := range collect(tx, column[string], "SELECT name FROM "+macros["catalog"]+".sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'") {
		tx.run(fmt.Sprintf("CREATE TEMP VIEW IF NOT EXISTS %s AS SELECT * FROM main.%[1]s", name))
	}
	tx.run("PRAGMA query_only = ON")
	return tx.err
}

func readTable(stmt *sqlite3.Stmt) (api.Table, error) {
	table := api.Table{Rows: [][]any{}}
	for i := range stmt.ColumnCount() {
		table.Columns = append(table.Columns, stmt.ColumnName(i))
	}
	if stmt.BindCount() > 0 {
		return table, fmt.Errorf("the query has the parameter %s, and nothing gives it a value", cmp.Or(stmt.BindName(1), "?"))
	}
	for size := 0; stmt.Step(); {
		row := make([]any, len(table.Columns))
		for i := range row {
			switch kind := stmt.ColumnType(i); {
			case kind == sqlite3.INTEGER:
				row[i] = stmt.ColumnInt64(i)
			case kind == sqlite3.FLOAT && !math.IsInf(stmt.ColumnFloat(i), 0):
				row[i] = stmt.ColumnFloat(i)
			case kind != sqlite3.NULL:
				text := stmt.ColumnText(i)
				row[i], size = text, size+len(text)
			}
			size += valueOverhead
		}
		if table.Rows = append(table.Rows, row); len(table.Rows) > maxRows || size > maxAnswerBytes {
			return api.Table{}, fmt.Errorf("the result is larger than the limit of %d rows or %d MiB; add a LIMIT", maxRows, maxAnswerBytes>>20)
		}
	}
	return table, stmt.Err()
}
