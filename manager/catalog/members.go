package catalog

import (
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/peer"
)

const tokenColumns = "SELECT id, name, role, created, expires, revoked FROM tokens "

func readToken(r *row) (t api.Token) {
	r.scan(&t.ID, &t.Name, &t.Role, &t.Created, &t.Expires, &t.Revoked)
	return t
}

// AddToken adds a token, of whose secret only the hash is kept.
func (tx *Tx) AddToken(t api.Token, hash string) {
	tx.exec("INSERT INTO tokens (id, hash, name, role, created, expires) VALUES (?, ?, ?, ?, ?, ?)", t.ID, hash, t.Name, t.Role, t.Created, t.Expires)
}

// Token finds a token by the hash of its secret.
func (tx *Tx) Token(hash string) (api.Token, bool) {
	return first(tx, readToken, tokenColumns+"WHERE hash = ?", hash)
}

// Tokens returns every token, the oldest first.
func (tx *Tx) Tokens() []api.Token { return collect(tx, readToken, tokenColumns+"ORDER BY rowid") }

// RevokeToken revokes a token.
func (tx *Tx) RevokeToken(id string) { tx.exec("UPDATE tokens SET revoked = 1 WHERE id = ?", id) }

// A Node is a machine that has joined.
type Node struct {
	ID peer.ID
	api.Machine
	Mode  api.Mode
	Speed float64 // of one core, as last learnt
}

// Nodes returns every node, the removed ones too.
func (tx *Tx) Nodes() []Node {
	return collect(tx, func(r *row) (n Node) {
		r.scan(&n.ID, &n.Name, &n.Rack, &n.Address, &n.Platform, &n.Cores, &n.MemoryBytes, &n.Stores, &n.Mode, &n.Speed)
		return n
	}, "SELECT id, name, rack, address, platform, cores, memory, stores, mode, speed FROM nodes ORDER BY name")
}

// PutNode adds or changes a node. One that is removed loses its pieces.
func (tx *Tx) PutNode(n Node) {
	tx.exec(`INSERT INTO nodes VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT DO UPDATE
		SET name = ?2, rack = ?3, address = ?4, platform = ?5, cores = ?6, memory = ?7, stores = ?8, mode = ?9, speed = ?10`,
		n.ID, n.Name, n.Rack, n.Address, n.Platform, n.Cores, n.MemoryBytes, n.Stores, n.Mode, n.Speed)
	if n.Mode == api.Removed {
		tx.exec("DELETE FROM pieces WHERE node = ?", n.ID)
	}
}
