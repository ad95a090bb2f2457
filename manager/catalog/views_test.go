package catalog

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/motley/motley/internal/api"
)

func TestQueriesAreConfined(t *testing.T) {
	dir := t.TempDir()
	c := must(Open(t.Context(), filepath.Join(dir, "it's.db"), nil))
	defer c.Close()
	must(0, c.Update(func(tx *Tx) error {
		tx.AddToken(api.Token{ID: "t", Name: "ann"}, "hash")
		for _, owner := range []string{"ann", "bob"} {
			tx.AddJob(api.Job{Name: owner + "'s", Owner: owner, Submitted: time.Now()}, "", Work{}, nil)
		}
		return nil
	}))
	const endless = "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r) "
	for query, want := range map[string]string{
		"select name from JOBS; -- all of them": "[[bob's]]",
		"SELECT value FROM json_each('[7]')":    "[[7]]",
		"SELECT 1e999":                          "[[Inf]]",
		// An error that only another's row would cause must not happen.
		"SELECT count(*) FROM jobs WHERE id = 1 AND iif(name LIKE 'ann%', abs(-9223372036854775808), 0)": "[[0]]",

		"SELECT * FROM tokens":                                  "no such table",
		"SELECT count(*) FROM entries":                          "no such table",
		"SELECT * FROM main.jobs":                               "no such table",
		"WITH jobs AS (SELECT * FROM work) SELECT * FROM jobs":  "no such table",
		"SELECT * FROM dbstat":                                  "no such table",
		"SELECT * FROM sqlite_temp_schema":                      "one SELECT",
		"SELECT count(*) FROM sqlite_sequence":                  "one SELECT",
		"SELECT * FROM pragma_database_list":                    "one SELECT",
		"PRAGMA database_list":                                  "one SELECT",
		"SELECT 1; SELECT 2":                                    "one SELECT",
		"INSERT INTO main.nodes (name) VALUES ('x')":            "one SELECT",
		"ATTACH '" + filepath.Join(dir, "new") + "' AS new":     "one SELECT",
		"VACUUM INTO '" + filepath.Join(dir, "new") + "'":       "one SELECT",
		`SELECT "title" FROM jobs`:                              "no such column",
		"SELECT :x":                                             "parameter :x",
		" -- nothing":                                           "empty",
		"SELECT zeroblob(1e6) || 1":                             "too big",
		endless + "SELECT i FROM r":                             "limit of 100000 rows",
		endless + "SELECT zeroblob(1e5) || i FROM r ORDER BY i": "limit of 128 MiB",
		"SELECT " + strings.Repeat("1, ", 50_000) + "1":         "longer than the limit",
		"SELECT " + strings.Repeat("(", 40_000) + "1":           "",
	} {
		table, err := Query{Path: c.path, Who: api.Token{Name: "bob", Role: api.User}, SQL: query}.Run(t.Context())
		if got := fmt.Sprint(table.Rows, err); !strings.Contains(got, want) || (err == nil) != strings.HasPrefix(want, "[[") {
			t.Errorf("%.100s: got %.200s, want %s", query, got, want)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := (Query{Path: c.path, SQL: endless + "SELECT count(*) FROM r"}).Run(ctx); err == nil {
		t.Error("an endless query has ended well")
	}
}
