// Package query runs a workflow's SQL over relations, in SQLite.
package query

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/record"
	"github.com/motley/motley/internal/sqlbox"
	"github.com/motley/motley/internal/tuple"
)

// declared has the type of each kind of column. SQLite goes by a part of the name,
// and hands all of it back.
var declared = map[tuple.Type]string{
	tuple.String: "STRING_TEXT", tuple.Text: "TEXT", tuple.File: "FILE_TEXT", tuple.Integer: "INTEGER", tuple.Float: "REAL",
}

// Describe checks a query. It returns its columns, of which the computed ones have no
// type, and the parameters that it uses.
func Describe(q plan.Query) (columns tuple.Schema, used map[string]string, err error) {
	err = sqlbox.With(context.Background(), ":memory:", sqlbox.Limits{MemoryBytes: 32 << 20, ValueBytes: 1 << 20}, func(db sqlbox.DB) (err error) {
		if err := createTables(db, q); err != nil {
			return err
		}
		stmt, err := db.Select(q.SQL)
		if err != nil {
			return err
		}
		for i := range stmt.ColumnCount() {
			columns = append(columns, tuple.Field{Name: stmt.ColumnName(i)})
			for t, name := range declared {
				if name == stmt.ColumnDeclType(i) {
					columns[i].Type = t
				}
			}
		}
		used, err = bindParameters(stmt, q)
		return err
	})
	return columns, used, err
}

// A Loader fills a table from its tuples.
type Loader func(table int, tuples record.Source) error

// Run lets fill load the tables, and gives put the query's rows. What does not fit in
// memory goes in temporary files.
func Run(q plan.Query, memoryBytes int64, seed [32]byte, fill func(Loader) error, put func(record.Batch) error) error {
	limits := sqlbox.Limits{MemoryBytes: memoryBytes, ValueBytes: record.MaxSize}
	return sqlbox.With(context.Background(), "", limits, func(db sqlbox.DB) error {
		// The tables, an index and a sort may each fill a cache.
		settings := fmt.Sprintf("PRAGMA temp_store = FILE; PRAGMA journal_mode = OFF; PRAGMA page_size = 16384; PRAGMA cache_size = %d; BEGIN", -memoryBytes/8/1024)
		random := rand.NewChaCha8(seed) // so that a second attempt draws the same
		err := db.CreateFunction("random", 0, sqlite3.INNOCUOUS, func(ctx sqlite3.Context, _ ...sqlite3.Value) { ctx.ResultInt64(int64(random.Uint64())) })
		if err := cmp.Or(err, db.Exec(settings), createTables(db, q)); err != nil {
			return err
		}
		if err := fill(func(table int, tuples record.Source) error { return load(db, q.Tables[table], tuples) }); err != nil {
			return err
		}
		stmt, err := db.Select(q.SQL)
		if err == nil {
			_, err = bindParameters(stmt, q)
		}
		if err != nil {
			return err
		}
		return emit(stmt, put)
	})
}

func createTables(db sqlbox.DB, q plan.Query) error {
	for _, table := range q.Tables {
		var columns []string
		for _, f := range table.Fields {
			columns = append(columns, sqlbox.Quote(f.Name)+" "+declared[f.Type])
		}
		if err := db.Exec(fmt.Sprintf("CREATE TABLE %s (%s)", sqlbox.Quote(table.Name), strings.Join(columns, ", "))); err != nil {
			return err
		}
	}
	return nil
}

func load(db sqlbox.DB, table plan.Table, tuples record.Source) error {
	insert, _, err := db.Prepare(fmt.Sprintf("INSERT INTO %s VALUES (?%s)", sqlbox.Quote(table.Name), strings.Repeat(", ?", len(table.Fields)-1)))
	if err != nil {
		return err
	}
	var fields [][]byte
	return record.Each(tuples, func(b record.Batch) (err error) {
		for r := range b.All() {
			fields = tuple.Split(fields, r.Line())
			for i, f := range table.Fields {
				err = cmp.Or(err, bindField(insert, i+1, f.Type, fields[i]))
			}
			if err = cmp.Or(err, insert.Exec()); err != nil {
				return err
			}
		}
		return nil
	})
}

// bindField takes a field that has been checked.
func bindField(stmt *sqlite3.Stmt, param int, t tuple.Type, field []byte) error {
	switch {
	case len(field) == 0 && (t.Numeric() || t == tuple.File):
		return stmt.BindNull(param)
	case t == tuple.Integer:
		n, _ := strconv.ParseInt(string(field), 10, 64)
		return stmt.BindInt64(param, n)
	case t == tuple.Float:
		x, _ := strconv.ParseFloat(string(field), 64)
		return stmt.BindFloat(param, x)
	}
	return stmt.BindRawText(param, tuple.Unescape(field))
}

// number leaves out text such as 007, which is more likely a code.
var number = regexp.MustCompile(`^-?(0|[1-9]\d{0,17})(\.\d+)?([eE][-+]?\d{1,2})?$`)

func bindParameters(stmt *sqlite3.Stmt, q plan.Query) (used map[string]string, err error) {
	used = map[string]string{}
	for i := 1; i <= stmt.BindCount() && err == nil; i++ {
		name := strings.TrimPrefix(stmt.BindName(i), ":")
		value, given := q.Parameters[name]
		switch used[name] = value; {
		case !given:
			err = fmt.Errorf("there is no parameter %q", cmp.Or(name, "?"))
		case !number.MatchString(value) || slices.Contains(q.Texts, name):
			err = stmt.BindText(i, value)
		case strings.ContainsAny(value, ".eE"):
			err = bindField(stmt, i, tuple.Float, []byte(value))
		default:
			err = bindField(stmt, i, tuple.Integer, []byte(value))
		}
	}
	return used, err
}

func emit(stmt *sqlite3.Stmt, put func(record.Batch) error) error {
	var batch record.Batch
	var line []byte
	for columns := stmt.ColumnCount(); stmt.Step(); line = line[:0] {
		for i := range columns {
			if i > 0 {
				line = append(line, '\t')
			}
			switch stmt.ColumnType(i) {
			case sqlite3.INTEGER:
				line = strconv.AppendInt(line, stmt.ColumnInt64(i), 10)
			case sqlite3.FLOAT:
				line = tuple.AppendFloat(line, stmt.ColumnFloat(i))
			default:
				line = tuple.AppendEscaped(line, stmt.ColumnRawText(i))
			}
		}
		if len(line) > record.MaxSize {
			return record.ErrTooLong
		}
		if batch = batch.Append(line, len(line)); len(batch) >= record.BatchSize {
			if err := put(batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	if err := stmt.Err(); err != nil || len(batch) == 0 {
		return err
	}
	return put(batch)
}
