package catalog

import (
	"path"
	"strings"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/layout"
)

// PageSize is the most rows in one page of any listing.
const PageSize = 1000

// An Entry is a file or a folder.
type Entry struct {
	api.File
	Head  []byte
	Trash int64 // 0 unless it has been removed
}

const (
	entryColumns = "SELECT id, path, folder, size, digest, policy, owner, shared, modified, expires, head, trash FROM entries "

	// inTree matches the path ?1 and all below it. It is one range of the index,
	// from which the siblings that sort in between are then left out.
	inTree = " path >= ?1 AND path < rtrim(?1, '/') || '0' AND (path = ?1 OR path >= rtrim(?1, '/') || '/') "
)

func readEntry(r *row) (e Entry) {
	r.scan(&e.ID, &e.Path, &e.Folder, &e.Size, &e.Digest, &e.Policy, &e.Owner, &e.Shared, &e.Modified, &e.Expires, &e.Head, &e.Trash)
	return e
}

// Entry returns what is at a path.
func (tx *Tx) Entry(p string) (Entry, bool) {
	return first(tx, readEntry, entryColumns+"WHERE trash = 0 AND path = ?", p)
}

// EntryByID returns an entry, even from the trash.
func (tx *Tx) EntryByID(id layout.FileID) (Entry, bool) {
	return first(tx, readEntry, entryColumns+"WHERE id = ?", id)
}

// Nearest returns what is at a path, or else the last entry on the way to it.
func (tx *Tx) Nearest(p string) Entry {
	for ; ; p = path.Dir(p) {
		if e, found := tx.Entry(p); found || p == "/" {
			return e
		}
	}
}

// Children returns a page of a folder.
func (tx *Tx) Children(folder, after string) []Entry {
	return collect(tx, readEntry, entryColumns+"INDEXED BY entries_by_parent WHERE trash = 0 AND parent = ? AND path > ? ORDER BY path LIMIT ?", folder, after, PageSize)
}

// Tree returns a page of what is at or below a path.
func (tx *Tx) Tree(p, after string) []Entry {
	// Two lower bounds would leave the index to start from the wrong one.
	return collect(tx, readEntry, entryColumns+"WHERE trash = 0 AND"+strings.Replace(inTree, "path >= ?1", "path >= max(?1, ?2 || char(1))", 1)+"ORDER BY path LIMIT ?3", p, after, PageSize)
}

// AddEntry adds an entry to a folder that exists.
func (tx *Tx) AddEntry(e Entry) layout.FileID {
	return layout.FileID(tx.insert(`INSERT INTO entries (path, parent, folder, owner, shared, policy, size, digest, head, modified, expires)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, e.Path, path.Dir(e.Path), e.Folder, e.Owner, e.Shared, e.Policy, e.Size, e.Digest, e.Head, e.Modified, e.Expires))
}

// MoveTree moves all that is at or below from, and gives it to owner.
func (tx *Tx) MoveTree(from, to, owner string) {
	tx.exec(`UPDATE entries SET owner = ?3, expires = 0, path = ?2 || substr(path, length(?1) + 1),
		parent = iif(path = ?1, ?4, ?2 || substr(parent, length(?1) + 1)) WHERE trash = 0 AND`+inTree, from, to, owner, path.Dir(to))
}

// ShareTree sets who may read all that is at or below a path.
func (tx *Tx) ShareTree(p string, shared bool) {
	tx.exec("UPDATE entries SET shared = ?2 WHERE trash = 0 AND"+inTree, p, shared)
}

// SetTreePolicy sets the policy of all that is at or below a path.
func (tx *Tx) SetTreePolicy(p string, policy layout.Policy) {
	tx.exec("UPDATE entries SET policy = ?2 WHERE trash = 0 AND"+inTree, p, policy)
}

// Keep puts off the expiry of a staged file.
func (tx *Tx) Keep(id layout.FileID, until time.Time) {
	tx.exec("UPDATE entries SET expires = ? WHERE id = ?", until, id)
}

// TrashTree removes all that is at or below a path, to be deleted at expires.
func (tx *Tx) TrashTree(p string, expires time.Time) {
	tx.exec("UPDATE entries SET trash = ?2, expires = ?3 WHERE trash = 0 AND"+inTree, p, tx.number("SELECT max(trash) + 1 FROM entries"), expires)
}

// Trashed returns the topmost entries of each removal at or below a path that has
// not expired, the latest first. An empty owner stands for all.
func (tx *Tx) Trashed(p, owner string, now time.Time) []Entry {
	return collect(tx, readEntry, entryColumns+"e WHERE trash > 0 AND expires > ?3 AND ?2 IN ('', owner) AND"+inTree+`AND
		(path = ?1 OR NOT EXISTS (SELECT 1 FROM entries WHERE trash = e.trash AND path = e.parent)) ORDER BY trash DESC, path`, p, owner, now)
}

// RestoreTree brings back a trashed entry and all that was removed from below it.
func (tx *Tx) RestoreTree(e Entry, owner string) {
	tx.exec("UPDATE entries SET trash = 0, expires = 0, owner = ?3 WHERE trash = ?2 AND"+inTree, e.Path, e.Trash, owner)
}

// ExpireTrash ends the stay in the trash of what is at or below a path.
func (tx *Tx) ExpireTrash(p, owner string) (entries int64) {
	return tx.exec("UPDATE entries SET expires = 1 WHERE trash > 0 AND ?2 IN ('', owner) AND"+inTree, p, owner)
}

// expired picks some entries whose time is up, and that no job reads. A staged
// folder outlasts what is in it.
const expired = ` (SELECT id FROM entries e INDEXED BY expiring_entries WHERE expires > 0 AND expires <= ?1
	AND NOT EXISTS (SELECT 1 FROM pins WHERE file = e.id) AND NOT EXISTS (SELECT 1 FROM run_pins WHERE file = e.id)
	AND (trash > 0 OR NOT EXISTS (SELECT 1 FROM entries WHERE trash = 0 AND parent = e.path))
	ORDER BY expires, id LIMIT 5000) `

// AnyExpired reports whether DeleteExpired has work to do.
func (tx *Tx) AnyExpired(now time.Time) bool { return tx.number("SELECT EXISTS"+expired, now) != 0 }

// DeleteExpired deletes some of the expired entries, and returns where their pieces are.
func (tx *Tx) DeleteExpired(now time.Time) []Shard {
	shards := collect(tx, readShard, shardColumns+"WHERE file IN"+expired, now)
	tx.exec("DELETE FROM entries WHERE id IN"+expired, now)
	return shards
}

// Usage totals the files at or below a path that reader owns or that are shared.
// An empty reader stands for all.
func (tx *Tx) Usage(p, reader string) api.Usage {
	u := api.Usage{Path: p}
	for r := range tx.rows(`SELECT count(*), sum(size), sum((SELECT sum(p.size) FROM stripes s JOIN pieces p ON p.stripe = s.id WHERE s.file = e.id))
		FROM entries e WHERE trash = 0 AND NOT folder AND (shared OR ?2 IN ('', owner)) AND`+inTree, p, reader) {
		r.scan(&u.Files, &u.Size, &u.StoredBytes)
	}
	return u
}
