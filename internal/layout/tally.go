package layout

import (
	"strconv"

	"github.com/zeebo/xxh3"
)

// ShardCount is how many shards there are.
const ShardCount = 1 << (4 * ShardLength)

// ShardIndex returns the place of a shard in Shards, if it is one.
func ShardIndex(name string) (index int, valid bool) {
	n, err := strconv.ParseUint(name, 16, 4*ShardLength)
	return int(n), err == nil && len(name) == ShardLength
}

// A Tally is a hash of the pieces in each of a node's shards. Only the shards in
// which two tallies differ need be listed.
type Tally [ShardCount]uint64

// Add counts a valid piece. The order does not matter.
func (t *Tally) Add(id PieceID, damaged bool) {
	hash := xxh3.HashString(string(id))
	if damaged {
		hash = ^hash
	}
	shard, _ := ShardIndex(id.Intent().Shard())
	t[shard] += hash
}
