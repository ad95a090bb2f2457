package catalog

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/manager/journal"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newStore(t *testing.T) *journal.Store {
	store := must(journal.OpenStore(slog.New(slog.DiscardHandler), t.TempDir(), nil))
	t.Cleanup(store.Close)
	return store
}

func open(t *testing.T, store *journal.Store, path string) (*Catalog, error) {
	return Open(t.Context(), path, must(store.Open(t.Context(), new(journal.Origin))))
}

func everything(tx *Tx) (all []Entry, _ error) {
	for page := tx.Tree("/", ""); len(page) > 0; page = tx.Tree("/", page[len(page)-1].Path) {
		all = append(all, page...)
	}
	return all, nil
}

func TestTheJournalAloneRebuildsTheCatalog(t *testing.T) {
	b := newStore(t)
	first := must(open(t, b, filepath.Join(t.TempDir(), "db")))
	var results []<-chan error
	for i := range 3000 {
		results = append(results, first.Queue(func(tx *Tx) error {
			tx.AddEntry(Entry{File: api.File{Path: fmt.Sprint("/é", i), Shared: i%2 == 0, Size: int64(-i), Modified: time.Now()}, Head: []byte("\xff\x00")[:i%3]})
			switch i % 10 {
			case 1:
				return errors.New("a change of mind")
			case 2:
				tx.AddEntry(Entry{File: api.File{Path: "/"}}) // which is taken
			}
			return nil
		}))
	}
	for i, result := range results {
		if err := <-result; (err != nil) != (i%10 == 1 || i%10 == 2) {
			t.Fatalf("change %d gave %v", i, err)
		}
	}
	want := must(Get(first, everything))
	must(0, first.Close())

	path := filepath.Join(t.TempDir(), "db")
	second := must(open(t, b, path))
	if got := must(Get(second, everything)); len(want) != 1+2400 || !reflect.DeepEqual(got, want) {
		t.Errorf("%d entries came back as %d, or changed", len(want), len(got))
	}

	// Once the journal is trimmed, it takes the catalog's file too.
	must(0, second.Update(func(tx *Tx) error {
		tx.AddEntry(Entry{File: api.File{Path: "/large"}, Head: make([]byte, trimBytes)})
		return nil
	}))
	must(0, second.Close())
	if _, err := open(t, b, filepath.Join(t.TempDir(), "db")); err == nil || !strings.Contains(err.Error(), "older than") {
		t.Errorf("got %v", err)
	}
	third := must(open(t, b, path))
	must(0, errors.Join(third.Update(func(tx *Tx) error { tx.exec("PRAGMA user_version = 999"); return nil }), third.Close()))
	if _, err := open(t, b, path); err == nil || !strings.Contains(err.Error(), "version 999") {
		t.Errorf("got %v", err)
	}
}

func TestVersionOneIsMigrated(t *testing.T) {
	b := newStore(t)
	all, path := versions, filepath.Join(t.TempDir(), "db")
	versions = all[:1]
	old := must(open(t, b, path))
	versions = all
	must(0, old.Update(func(tx *Tx) error {
		tx.exec("INSERT INTO nodes VALUES ('id', 'a', 'rack', 'host:1', 'linux', 4, 1024, 1, '')")
		tx.exec("INSERT INTO jobs (key, name, owner, state, submitted, output) VALUES ('k', 'count', 'ann', 'running', 1, '/out')")
		return nil
	}))
	must(0, old.Close())
	for _, path := range []string{path, filepath.Join(t.TempDir(), "from the journal")} {
		c := must(open(t, b, path))
		got := must(Get(c, func(tx *Tx) (string, error) {
			job, node := tx.Jobs("", api.JobsQuery{Limit: 10})[0], tx.Nodes()[0]
			return fmt.Sprint(job.Name, " ", job.Pool, " ", job.Priority, " ", node.Name, " ", node.Speed, " ", tx.Pools()), nil
		}))
		if must(0, c.Close()); got != "count ann normal a 1 []" {
			t.Errorf("%s has %q", filepath.Base(path), got)
		}
	}
}
