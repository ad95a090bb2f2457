package catalog

import (
	"slices"
	"strings"
	"time"

	"github.com/motley/motley/manager/journal"
)

// A Manager is one of those that may lead the cluster.
type Manager struct {
	ID, Name  string
	Addresses []string
	Votes     bool // it keeps the log; the others stand by
}

// A Standing is how far a catalog has come, and who keeps its log.
type Standing struct {
	Era         int64 // grows with each restore
	Unconfirmed bool  // since the last restore, so nothing may be deleted
	Generation  int64 // grows whenever the voters change, who then start a new log
	Begun       bool  // this generation has had a leader
	Epoch       int64
	Position    journal.Position
	Managers    []Manager
}

// Manager finds a manager by its ID or name.
func (s Standing) Manager(which string) (Manager, bool) {
	if i := slices.IndexFunc(s.Managers, func(m Manager) bool { return m.ID == which || m.Name == which }); i >= 0 {
		return s.Managers[i], true
	}
	return Manager{}, false
}

// Addresses returns those of all managers. Each one's first comes before any other's second.
func (s Standing) Addresses() (all []string) {
	for rank, more := 0, true; more; rank++ {
		more = false
		for _, m := range s.Managers {
			if more = more || rank < len(m.Addresses); rank < len(m.Addresses) && !slices.Contains(all, m.Addresses[rank]) {
				all = append(all, m.Addresses[rank])
			}
		}
	}
	return all
}

// Voters returns the managers that keep the log.
func (s Standing) Voters() []Manager {
	return slices.DeleteFunc(slices.Clone(s.Managers), func(m Manager) bool { return !m.Votes })
}

// Standing also reads a catalog from before there could be several managers.
func (tx *Tx) Standing() Standing {
	s := Standing{Position: tx.position()}
	if s.Begun = s.Position > 0; tx.version() < 6 {
		return s
	}
	for r := range tx.rows("SELECT era, unconfirmed, generation, (SELECT max(epoch) FROM terms) FROM cluster") {
		r.scan(&s.Era, &s.Unconfirmed, &s.Generation, &s.Epoch)
	}
	s.Begun = s.Generation == tx.number("SELECT generation FROM terms WHERE epoch = ?", s.Epoch)
	s.Managers = collect(tx, func(r *row) (m Manager) {
		r.scan(&m.ID, &m.Name, &m.Votes)
		m.Addresses = strings.Fields(column[string](r))
		return m
	}, "SELECT id, name, votes, addresses FROM managers ORDER BY rowid")
	return s
}

// PutManager adds a manager, or changes its name and addresses.
func (tx *Tx) PutManager(m Manager) {
	tx.exec("INSERT INTO managers VALUES (?1, ?2, ?3, ?4) ON CONFLICT (id) DO UPDATE SET name = ?2, addresses = ?3", m.ID, m.Name, strings.Join(m.Addresses, " "), m.Votes)
}

// DropManager forgets a manager. If it voted, Regroup must follow.
func (tx *Tx) DropManager(id string) { tx.exec("DELETE FROM managers WHERE id = ?", id) }

// Regroup begins a generation with these voters. It is the last change in this journal.
func (tx *Tx) Regroup(voters []Manager) {
	tx.exec("UPDATE managers SET votes = 0")
	for _, m := range voters {
		tx.exec("UPDATE managers SET votes = 1 WHERE id = ?", m.ID)
	}
	tx.exec("UPDATE cluster SET generation = generation + 1")
	tx.closes = true
}

// BeginTerm notes that a manager leads.
func (tx *Tx) BeginTerm(epoch int64, id string) {
	tx.exec("INSERT INTO terms SELECT ?, ?, generation, ? FROM cluster", epoch, id, tx.position())
}

// Reached reports whether this catalog's past includes a position in a term.
func (tx *Tx) Reached(term string, at journal.Position) bool {
	epoch := tx.number("SELECT epoch FROM terms WHERE id = ?", term)
	end, ended := first(tx, (*row).number, "SELECT position FROM terms WHERE epoch > ? ORDER BY epoch", epoch)
	return epoch > 0 && (!ended || at <= journal.Position(end))
}

// beginEra makes a catalog that of a lone, new manager, which may not know all that its nodes hold.
func (tx *Tx) beginEra(now time.Time) {
	tx.exec("DELETE FROM managers")
	tx.exec("UPDATE cluster SET era = max(era + 1, ?), unconfirmed = 1, generation = generation + 1", now)
}

// Unconfirmed reports whether the catalog was restored, and no admin has yet let it delete.
func (tx *Tx) Unconfirmed() bool { return tx.number("SELECT unconfirmed FROM cluster") != 0 }

// ConfirmRestore lets a restored catalog delete.
func (tx *Tx) ConfirmRestore() { tx.exec("UPDATE cluster SET unconfirmed = 0") }

// FirstCall notes a call's key for an hour, and reports whether it is new.
func (tx *Tx) FirstCall(key string, now time.Time) bool {
	tx.exec("DELETE FROM calls WHERE id < (SELECT min(id) + 8 FROM calls) AND made < ?", now.Add(-time.Hour))
	return tx.exec("INSERT INTO calls (key, made) VALUES (?, ?) ON CONFLICT DO NOTHING", key, now) > 0
}
