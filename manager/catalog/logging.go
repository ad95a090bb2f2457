package catalog

import (
	"github.com/fxamacker/cbor/v2"

	"github.com/motley/motley/manager/journal"
)

// position returns that of the last entry applied.
func (tx *Tx) position() journal.Position {
	return journal.Position(tx.number("SELECT position FROM applied"))
}

func (tx *Tx) commitAt(position journal.Position) {
	tx.run("UPDATE applied SET position = ?", position)
	tx.run("COMMIT")
}

// sync makes every commit so far durable, by making one that syncs.
func (tx *Tx) sync() {
	if tx.err == nil {
		tx.err = tx.conn.db.Exec(`PRAGMA synchronous = FULL;
			BEGIN; UPDATE applied SET position = position + 1; UPDATE applied SET position = position - 1; COMMIT;
			PRAGMA synchronous = NORMAL`)
	}
}

// An entry of the journal holds each different text once. A call is the index of
// one, and then its arguments.
type entry struct {
	_     struct{} `cbor:",toarray"`
	Texts []string
	Calls [][]any
}

func encodeEntry(statements []statement) []byte {
	var e entry
	indexes := map[string]int{}
	for _, s := range statements {
		if _, known := indexes[s.sql]; !known {
			indexes[s.sql], e.Texts = len(e.Texts), append(e.Texts, s.sql)
		}
		e.Calls = append(e.Calls, append([]any{indexes[s.sql]}, s.args...))
	}
	mode, _ := cbor.EncOptions{NilContainers: cbor.NilContainerAsEmpty}.EncMode() // the options are valid
	data, _ := mode.Marshal(e)                                                    // and bind has accepted each argument
	return data
}

func (c *conn) replay(position journal.Position, data []byte) error {
	mode, _ := cbor.DecOptions{IntDec: cbor.IntDecConvertSignedOrFail, UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: 1 << 30}.DecMode()
	var e entry
	if err := mode.Unmarshal(data, &e); err != nil {
		return err
	}
	tx := &Tx{conn: c}
	tx.run("BEGIN IMMEDIATE")
	for _, call := range e.Calls {
		tx.run(e.Texts[call[0].(int64)], call[1:]...)
	}
	if tx.commitAt(position); tx.err != nil {
		(&Tx{conn: c}).run("ROLLBACK")
	}
	return tx.outcome(nil)
}
