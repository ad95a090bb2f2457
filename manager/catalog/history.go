package catalog

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/motley/motley/dfs/placement"
)

// forgotten is the count of runs at which a group is dropped.
const forgotten = 0.25

// AddReads notes the blocks that each task of one job has read, and reports whether
// some of them recur as a group. However many tasks read a group, a job is one run.
func (tx *Tx) AddReads(tasks [][]placement.Read, now time.Time) (recurs bool) {
	var keys []groupKey
	groups := map[groupKey][]placement.Read{}
	for _, reads := range tasks {
		if reads = merge(reads); len(reads) > 1 {
			key := keyOf(reads)
			if groups[key] == nil {
				keys = append(keys, key)
			}
			groups[key] = merge(groups[key], reads)
		}
	}
	for _, key := range keys {
		heat := placement.Heat(tx.number("SELECT heat FROM read_groups WHERE key = ?", key[:])).Add(now)
		tx.exec("INSERT INTO read_groups VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET heat = ?2, reads = ?4", key[:], heat, len(groups[key]), encodeReads(groups[key]))
		recurs = recurs || heat.Runs(now) >= placement.Recurring
	}
	if len(keys) > 0 {
		tx.forgetReads(now)
	}
	return recurs
}

// forgetReads drops the groups that have faded, and then the coldest until the rest fit.
func (tx *Tx) forgetReads(now time.Time) {
	tx.exec("DELETE FROM read_groups WHERE heat < ?", placement.HeatOf(forgotten, now))
	if tx.number("SELECT sum(blocks) FROM read_groups") > placement.MaxHistory {
		tx.exec(`DELETE FROM read_groups WHERE rowid IN (SELECT rowid FROM
			(SELECT rowid, sum(blocks) OVER (ORDER BY heat DESC, key) AS total FROM read_groups) WHERE total > ?)`, placement.MaxHistory)
	}
}

// RecurringReads returns the groups that recur, the hottest first. They may name stripes
// that no longer exist.
func (tx *Tx) RecurringReads(now time.Time) []placement.Group {
	return collect(tx, func(r *row) placement.Group {
		runs := column[placement.Heat](r).Runs(now)
		reads, err := decodeReads(column[[]byte](r))
		tx.err = cmp.Or(tx.err, err)
		return placement.Group{Reads: reads, Runs: runs}
	}, "SELECT heat, reads FROM read_groups WHERE heat >= ? ORDER BY heat DESC, rowid", placement.HeatOf(placement.Recurring, now))
}

// merge returns one read for each block, in order.
func merge(lists ...[]placement.Read) (merged []placement.Read) {
	byBlock := func(a, b placement.Read) int { return cmp.Or(cmp.Compare(a.Stripe, b.Stripe), a.Block-b.Block) }
	for _, r := range slices.SortedFunc(slices.Values(slices.Concat(lists...)), byBlock) {
		if last := len(merged) - 1; last >= 0 && byBlock(merged[last], r) == 0 {
			merged[last].Bytes += r.Bytes
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

type groupKey [16]byte

func keyOf(reads []placement.Read) groupKey {
	blocks := slices.Clone(reads)
	for i := range blocks {
		blocks[i].Bytes = 0
	}
	return xxh3.Hash128(encodeReads(blocks)).Bytes()
}

func encodeReads(reads []placement.Read) (data []byte) {
	for _, r := range reads {
		for _, n := range [...]int64{int64(r.Stripe), int64(r.Block), r.Bytes} {
			data = binary.AppendUvarint(data, uint64(n))
		}
	}
	return data
}

func decodeReads(data []byte) (reads []placement.Read, _ error) {
	for len(data) > 0 {
		var fields [3]uint64
		for i := range fields {
			var size int
			if fields[i], size = binary.Uvarint(data); size <= 0 {
				return nil, errors.New("a group of reads is damaged")
			}
			data = data[size:]
		}
		reads = append(reads, placement.Read{Stripe: placement.StripeID(fields[0]), Block: int(fields[1]), Bytes: int64(fields[2])})
	}
	return reads, nil
}
