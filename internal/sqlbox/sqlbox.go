// Package sqlbox runs SQL that users have written: one SELECT, within limits, that can
// reach nothing but the tables that it has been given.
package sqlbox

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/ncruces/go-sqlite3"
)

// MaxQueryBytes is the length of the longest query.
const MaxQueryBytes = 100_000

// Limits bound a database. Its context bounds the time.
type Limits struct {
	MemoryBytes int64
	ValueBytes  int // of one value or row
}

// A DB is a database that is set up freely, and then given one query.
type DB struct{ *sqlite3.Conn }

// With opens the database at path for use, and closes it again.
func With(ctx context.Context, path string, limits Limits, use func(DB) error) (err error) {
	defer func() {
		// This is how the library reports that its memory is used up.
		if r := recover(); fmt.Sprint(r) == "sqlite3: out of memory" {
			err = fmt.Errorf("the query needs more than the limit of %s of memory", humanize.IBytes(uint64(limits.MemoryBytes)))
		} else if r != nil {
			panic(r)
		}
	}()
	conn, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(ctx, limits.MemoryBytes), path)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer func() {
		for stmt := range conn.Stmts() {
			_ = stmt.Close() // which repeats the error of its last step
		}
	}()
	conn.SetInterrupt(ctx)
	conn.Limit(sqlite3.LIMIT_LENGTH, limits.ValueBytes)
	conn.Limit(sqlite3.LIMIT_LIKE_PATTERN_LENGTH, 1000)
	// Else a misspelt name in double quotes would be taken for text.
	if _, err := conn.Config(sqlite3.DBCONFIG_DQS_DML, false); err != nil {
		return err
	}
	if err = use(DB{conn}); errors.Is(err, sqlite3.INTERRUPT) {
		return context.Cause(ctx)
	}
	return plain(err)
}

var errNotSelect = errors.New("a query must be one SELECT statement, which reads only the tables that it is given")

// Select prepares a user's query. From then on, db allows nothing else.
func (db DB) Select(query string) (*sqlite3.Stmt, error) {
	if len(query) > MaxQueryBytes {
		return nil, fmt.Errorf("the query is longer than the limit of %d bytes", MaxQueryBytes)
	}
	if err := db.SetAuthorizer(authorize); err != nil {
		return nil, err
	}
	stmt, tail, err := db.Prepare(query)
	switch {
	case errors.Is(err, sqlite3.AUTH):
		return nil, errNotSelect
	case err != nil:
		return nil, err
	case stmt == nil:
		return nil, errors.New("the query is empty")
	}
	if more, _, err := db.Prepare(tail); more != nil || err != nil || !stmt.ReadOnly() || stmt.ColumnCount() == 0 {
		return nil, errNotSelect
	}
	return stmt, nil
}

func authorize(action sqlite3.AuthorizerActionCode, table, _, _, _ string) sqlite3.AuthorizerReturnCode {
	switch {
	case action == sqlite3.AUTH_SELECT, action == sqlite3.AUTH_FUNCTION, action == sqlite3.AUTH_RECURSIVE:
	case action == sqlite3.AUTH_READ && !Reserved(table):
	default:
		return sqlite3.AUTH_DENY
	}
	return sqlite3.AUTH_OK
}

// Reserved reports whether a table's name is one of SQLite's own.
func Reserved(table string) bool {
	table = strings.ToLower(table)
	return strings.HasPrefix(table, "sqlite_") || strings.HasPrefix(table, "pragma_")
}

// plain leaves out the library's prefixes.
func plain(err error) error {
	if _, ok := errors.AsType[*sqlite3.Error](err); ok {
		return errors.New(strings.NewReplacer("sqlite3: ", "", "SQL logic error: ", "").Replace(err.Error()))
	}
	return err
}

// Quote returns a name as SQL spells it.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
