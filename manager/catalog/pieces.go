package catalog

import (
	"cmp"
	"encoding/binary"
	"iter"
	"maps"
	"slices"

	"github.com/motley/motley/dfs/placement"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
)

// A StripeID is never used twice.
type StripeID = placement.StripeID

// A Stripe is a stored stripe. Its pieces name only their node's ID, and are
// Doubtful if they are missing or damaged.
type Stripe struct {
	layout.Stripe
	ID     StripeID
	File   layout.FileID
	Policy layout.Policy
}

// A PieceState is what a piece's node last said of it.
type PieceState string

// The states of a piece. A missing one may come back with its disk; damage is final.
const (
	Sound   PieceState = "ok"
	Missing PieceState = "missing"
	Damaged PieceState = "damaged"
)

// A Shard is one folder of one node's pieces.
type Shard struct {
	Node peer.ID
	Name string
}

const shardColumns = "SELECT DISTINCT node, substr(p.id, 1, 2) FROM stripes s JOIN pieces p ON p.stripe = s.id "

func readShard(r *row) (s Shard) {
	r.scan(&s.Node, &s.Name)
	return s
}

func (tx *Tx) stripes(where string, args ...any) iter.Seq[Stripe] {
	return func(yield func(Stripe) bool) {
		var s Stripe
		for r := range tx.rows(`SELECT s.id, p.id, p.block, p.node, p.state != 'ok', s.file, e.policy, s.start, s.size, s.data, s.parity, s.checksums
			FROM stripes s CROSS JOIN entries e ON e.id = s.file LEFT JOIN pieces p ON p.stripe = s.id `+where, args...) {
			id := StripeID(r.number())
			var p layout.Piece
			if r.scan(&p.ID, &p.Block, &p.Node.ID, &p.Doubtful); id != s.ID {
				if s.ID != 0 && !yield(s) {
					return
				}
				s = Stripe{ID: id}
				var checksums []byte
				for r.scan(&s.File, &s.Policy, &s.Offset, &s.Size, &s.Data, &s.Parity, &checksums); len(checksums) > 0; checksums = checksums[4:] {
					s.Checksums = append(s.Checksums, binary.LittleEndian.Uint32(checksums))
				}
			}
			if p.ID != "" {
				s.Pieces = append(s.Pieces, p)
			}
		}
		if s.ID != 0 && tx.err == nil {
			yield(s)
		}
	}
}

// Stripes yields those of a file from the one that holds offset, in order.
func (tx *Tx) Stripes(file layout.FileID, offset int64) iter.Seq[Stripe] {
	return tx.stripes("WHERE s.file = ?1 AND s.start >= (SELECT max(start) FROM stripes WHERE file = ?1 AND start <= ?2) ORDER BY s.start", file, max(offset, 0))
}

// StripesFrom yields the stripes of all files, from an ID on.
func (tx *Tx) StripesFrom(id StripeID) iter.Seq[Stripe] {
	return tx.stripes("WHERE s.id >= ? ORDER BY s.id", id)
}

// Stripe returns a stripe, if it still exists.
func (tx *Tx) Stripe(id StripeID) (Stripe, bool) {
	for s := range tx.StripesFrom(id) {
		return s, s.ID == id
	}
	return Stripe{}, false
}

// AddStripes gives a file its stripes. It fails if one would be unsafe without the
// nodes that have been removed since it was written.
func (tx *Tx) AddStripes(file layout.FileID, stripes []layout.Stripe) error {
	for _, s := range stripes {
		checksums, _ := binary.Append(nil, binary.LittleEndian, s.Checksums) // their size is fixed
		id := tx.insert("INSERT INTO stripes (file, start, size, data, parity, checksums) VALUES (?, ?, ?, ?, ?, ?)", file, s.Offset, s.Size, s.Data, s.Parity, checksums)
		added := tx.AddPieces(StripeID(id), s)
		if s.Margin(func(p layout.Piece) bool { return slices.Contains(added, p) }) < min(len(s.Pieces)-s.Data, 1) {
			return api.Conflict("a node that held some of the new pieces has been removed; try again")
		}
	}
	return nil
}

// DropStripes takes a file's stripes away, and returns where their pieces are.
func (tx *Tx) DropStripes(file layout.FileID) []Shard {
	shards := collect(tx, readShard, shardColumns+"WHERE file = ?", file)
	tx.exec("DELETE FROM stripes WHERE file = ?", file)
	return shards
}

// AddPieces gives a stripe the pieces of s, which share an intent, and returns them. It
// leaves out those whose node has meanwhile been removed.
func (tx *Tx) AddPieces(stripe StripeID, s layout.Stripe) (added []layout.Piece) {
	// With a subquery or a trigger, SQLite would copy every page that each insert touches.
	for _, p := range s.Pieces {
		if tx.number("SELECT mode != 'removed' FROM nodes WHERE id = ?", p.Node.ID) != 0 {
			tx.exec("INSERT INTO pieces (stripe, node, id, block, size) VALUES (?, ?, ?, ?, ?)", stripe, p.Node.ID, p.ID, p.Block, s.BlockSize(p.Block))
			added = append(added, p)
		}
	}
	if len(added) > 0 {
		tx.exec("UPDATE intents SET pieces = pieces + ? WHERE id = ?", len(added), added[0].ID.Intent())
	}
	return added
}

// DropPiece takes a piece from its stripe.
func (tx *Tx) DropPiece(p layout.Piece) {
	tx.exec("DELETE FROM pieces WHERE node = ? AND id = ?", p.Node.ID, p.ID)
}

// piecesOn yields those of a node's pieces whose IDs have a prefix, with their states.
func (tx *Tx) piecesOn(node peer.ID, prefix string) iter.Seq2[layout.PieceID, PieceState] {
	const where = " WHERE node = ?1 AND id > ?2 AND id < ?2 || 'g'"
	return func(yield func(layout.PieceID, PieceState) bool) {
		// A node's pieces are scattered over the table, so only indexes are read.
		unsound := map[layout.PieceID]PieceState{}
		for r := range tx.rows("SELECT id, state FROM pieces INDEXED BY unsound_pieces"+where+" AND state != 'ok'", node, prefix) {
			id := column[layout.PieceID](r)
			unsound[id] = column[PieceState](r)
		}
		for r := range tx.rows("SELECT id FROM pieces"+where, node, prefix) {
			if id := column[layout.PieceID](r); !yield(id, cmp.Or(unsound[id], Sound)) {
				return
			}
		}
	}
}

// Pieces returns the state of each piece that a shard should hold.
func (tx *Tx) Pieces(s Shard) map[layout.PieceID]PieceState {
	return maps.Collect(tx.piecesOn(s.Node, s.Name))
}

// Tally returns the tally that a node has if nothing has changed since it was last asked.
func (tx *Tx) Tally(node peer.ID) (tally layout.Tally) {
	for id, state := range tx.piecesOn(node, "") {
		if state != Missing {
			tally.Add(id, state == Damaged)
		}
	}
	return tally
}

// SetPieceState notes what a node has said of a piece.
func (tx *Tx) SetPieceState(node peer.ID, id layout.PieceID, state PieceState) {
	tx.exec("UPDATE pieces SET state = ? WHERE node = ? AND id = ? AND state != 'damaged'", state, node, id)
}

// Holdings totals the pieces that a node should hold.
func (tx *Tx) Holdings(node peer.ID) (pieces, bytes int64) {
	for r := range tx.rows("SELECT count(*), sum(size) FROM pieces WHERE node = ?", node) {
		r.scan(&pieces, &bytes)
	}
	return pieces, bytes
}

// FilesNeeding counts the files that could not be read without a node, and names the first
// few. It leaves out those in the trash, and those that expire anyway.
func (tx *Tx) FilesNeeding(node peer.ID) (count int, some []string) {
	for r := range tx.rows(`SELECT DISTINCT e.path FROM pieces p CROSS JOIN stripes s ON s.id = p.stripe CROSS JOIN entries e ON e.id = s.file
		WHERE p.node = ?1 AND p.state != 'damaged' AND e.trash = 0 AND e.expires = 0
		AND s.data > (SELECT count(DISTINCT block) FROM pieces WHERE stripe = s.id AND node != ?1 AND state = 'ok')`, node) {
		if count++; count <= 5 {
			some = append(some, column[string](r))
		}
	}
	return count, some
}
