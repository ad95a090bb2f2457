package catalog

import (
	"time"

	"github.com/motley/motley/internal/layout"
)

// An Intent is the right to write pieces.
type Intent struct {
	ID      layout.IntentID
	Owner   string        // or empty, for the manager's own
	Policy  layout.Policy // for the new files, if not their folder's
	Expires time.Time     // or zero, if it ends with its job or repair
	Ended   bool
}

// PutIntent adds an intent, or changes when it expires.
func (tx *Tx) PutIntent(i Intent) {
	tx.exec("INSERT INTO intents (id, owner, policy, expires) VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET expires = ?4", i.ID, i.Owner, i.Policy, i.Expires)
}

const intentColumns = "SELECT id, owner, policy, expires, ended FROM intents "

func readIntent(r *row) (i Intent) {
	r.scan(&i.ID, &i.Owner, &i.Policy, &i.Expires, &i.Ended)
	return i
}

// Intent returns an intent, if this cluster has had it and not yet forgotten it.
func (tx *Tx) Intent(id layout.IntentID) (Intent, bool) {
	return first(tx, readIntent, intentColumns+"WHERE id = ?", id)
}

// OpenIntents returns the intents that have not ended.
func (tx *Tx) OpenIntents() []Intent {
	return collect(tx, readIntent, intentColumns+"INDEXED BY open_intents WHERE NOT ended")
}

// EndIntent ends an intent for good. Its pieces that no stripe has can then be deleted.
func (tx *Tx) EndIntent(id layout.IntentID) { tx.exec("UPDATE intents SET ended = 1 WHERE id = ?", id) }

// ForgetIntents notes which intents of a shard have become spent: they have ended, and no
// stripe has a piece of theirs. It drops those that were spent before a time. It looks
// before it writes, so as to log nothing on a quiet day.
func (tx *Tx) ForgetIntents(shard string, now, spentBefore time.Time) {
	const spent = " WHERE ended AND pieces = 0 AND substr(id, 1, 2) = ?1 AND "
	const unnoticed, old = spent + "spent = 0", spent + "spent > 0 AND spent < ?2"
	if tx.number("SELECT EXISTS (SELECT 1 FROM intents"+unnoticed+")", shard) != 0 {
		tx.exec("UPDATE intents SET spent = ?2"+unnoticed, shard, now)
	}
	if tx.number("SELECT EXISTS (SELECT 1 FROM intents"+old+")", shard, spentBefore) != 0 {
		tx.exec("DELETE FROM intents"+old, shard, spentBefore)
	}
}
