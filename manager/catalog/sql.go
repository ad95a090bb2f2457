package catalog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/ncruces/go-sqlite3"
)

// maxBlobBytes keeps a value well within SQLite's memory, whose end would be a panic.
const maxBlobBytes = 128 << 20

type conn struct {
	db       *sqlite3.Conn
	prepared map[string]*sqlite3.Stmt
}

// fileSystem names the one that SQLite uses. Tests use one that fails.
var fileSystem = "os"

func uri(path string) string {
	path, _ = filepath.Abs(path) // or else SQLite will not find it either
	return (&url.URL{Scheme: "file", Path: path, RawQuery: "vfs=" + fileSystem}).String()
}

func openConn(path string) (*conn, error) {
	// SQLite would let others read a file that it creates.
	if _, err := os.Stat(path); err != nil {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			return nil, err
		}
	}
	db, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(context.Background(), 8*maxBlobBytes), uri(path))
	if err != nil {
		return nil, classify(err)
	}
	// The journal makes each change durable, so a commit here need not sync.
	err = db.Exec("PRAGMA busy_timeout = 60000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -16000; " +
		"PRAGMA journal_size_limit = 64000000") // or the file would stay as large as the largest change
	return &conn{db, map[string]*sqlite3.Stmt{}}, classify(err)
}

var (
	// ErrDamaged reports a file that no longer holds what was written to it.
	ErrDamaged = errors.New("the catalog is damaged")

	// ErrUnwritable reports a failure that may pass once the disk has room.
	ErrUnwritable = errors.New("the catalog cannot be written")
)

func classify(err error) error {
	if errors.Is(err, sqlite3.IOERR_DATA) || errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB) {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if errors.Is(err, sqlite3.FULL) || errors.Is(err, sqlite3.IOERR) {
		return fmt.Errorf("%w: %w", ErrUnwritable, err)
	}
	return err
}

func (c *conn) view(look func(*Tx) error) error {
	tx := &Tx{conn: c}
	tx.run("BEGIN")
	defer (&Tx{conn: c}).run("ROLLBACK")
	return tx.outcome(look(tx))
}

func (c *conn) close() (err error) {
	if c == nil {
		return nil
	}
	for _, stmt := range c.prepared {
		err = errors.Join(err, stmt.Close())
	}
	return errors.Join(err, c.db.Close())
}

// A Tx is a transaction. After its first failure it does nothing and finds
// nothing, and that failure is the one that View or Update returns.
type Tx struct {
	conn     *conn
	err      error
	logged   []statement
	confirms bool // it is logged even if it changes nothing
	closes   bool // no change may follow it in this journal
}

// A statement's effect follows from its text, its arguments and the catalog alone.
type statement struct {
	sql  string
	args []any
}

func (tx *Tx) outcome(err error) error {
	if tx.err != nil {
		return fmt.Errorf("catalog: %w", classify(tx.err))
	}
	return err
}

// plain turns an argument into an int64, float64, string or []byte.
func plain(arg any) any {
	if t, ok := arg.(time.Time); ok {
		if t.IsZero() {
			return int64(0)
		}
		return t.UnixMilli()
	}
	switch v := reflect.ValueOf(arg); {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return int64(v.Uint())
	case v.Kind() == reflect.String:
		return v.String()
	case arg == true:
		return int64(1)
	case arg == false:
		return int64(0)
	}
	return arg
}

func bind(stmt *sqlite3.Stmt, param int, arg any) error {
	switch arg := plain(arg).(type) {
	case int64:
		return stmt.BindInt64(param, arg)
	case float64:
		return stmt.BindFloat(param, arg)
	case string:
		return stmt.BindText(param, arg)
	case []byte:
		if len(arg) > maxBlobBytes {
			return fmt.Errorf("a list of files or tasks is longer than the limit of %d MiB", maxBlobBytes>>20)
		}
		return stmt.BindBlob(param, append([]byte{}, arg...)) // nil would be NULL
	}
	return fmt.Errorf("cannot store a %T", arg)
}

// A row is read from left to right.
type row struct {
	stmt   *sqlite3.Stmt
	column int
}

func (r *row) next() int {
	r.column++
	return r.column - 1
}

func (r *row) number() int64 { return r.stmt.ColumnInt64(r.next()) }

// scan reads the next columns into what each of dest points to.
func (r *row) scan(dest ...any) {
	for _, d := range dest {
		switch d := d.(type) {
		case *time.Time:
			if *d = (time.Time{}); r.stmt.ColumnInt64(r.column) != 0 {
				*d = time.UnixMilli(r.stmt.ColumnInt64(r.column)).UTC()
			}
			r.next()
		case *bool:
			*d = r.number() != 0
		case *float64:
			*d = r.stmt.ColumnFloat(r.next())
		case *[]byte:
			*d = r.stmt.ColumnBlob(r.next(), nil)
		default:
			if v := reflect.ValueOf(d).Elem(); v.CanInt() {
				v.SetInt(r.number())
			} else {
				v.SetString(r.stmt.ColumnText(r.next()))
			}
		}
	}
}

// rows runs a statement. The loop must not run the same one.
func (tx *Tx) rows(sql string, args ...any) iter.Seq[*row] {
	return func(yield func(*row) bool) {
		stmt := tx.conn.prepared[sql]
		if stmt == nil && tx.err == nil {
			if stmt, _, tx.err = tx.conn.db.PrepareFlags(sql, sqlite3.PREPARE_PERSISTENT); tx.err == nil {
				tx.conn.prepared[sql] = stmt
			}
		}
		for i := 0; i < len(args) && tx.err == nil; i++ {
			tx.err = bind(stmt, i+1, args[i])
		}
		if tx.err != nil {
			return
		}
		for stmt.Step() && yield(&row{stmt: stmt}) {
			continue
		}
		if err := stmt.Reset(); tx.err == nil {
			tx.err = err
		}
	}
}

// collect returns what read makes of each row.
func collect[T any](tx *Tx, read func(*row) T, sql string, args ...any) (all []T) {
	for r := range tx.rows(sql, args...) {
		all = append(all, read(r))
	}
	return all
}

// first returns what read makes of the first row, if there is one.
func first[T any](tx *Tx, read func(*row) T, sql string, args ...any) (v T, found bool) {
	for r := range tx.rows(sql, args...) {
		return read(r), true
	}
	return v, false
}

func column[T any](r *row) (v T) {
	r.scan(&v)
	return v
}

func (tx *Tx) number(sql string, args ...any) int64 {
	n, _ := first(tx, (*row).number, sql, args...)
	return n
}

// run runs a statement that is not for the journal.
func (tx *Tx) run(sql string, args ...any) {
	for range tx.rows(sql, args...) {
		continue
	}
}

// exec makes a change, and returns how many rows it touched.
func (tx *Tx) exec(sql string, args ...any) int64 {
	for i := range args {
		args[i] = plain(args[i])
	}
	tx.run(sql, args...)
	tx.logged = append(tx.logged, statement{sql, args})
	return tx.conn.db.Changes()
}

// insert adds a row, and returns its ID.
func (tx *Tx) insert(sql string, args ...any) int64 {
	tx.exec(sql, args...)
	return tx.conn.db.LastInsertRowID()
}
