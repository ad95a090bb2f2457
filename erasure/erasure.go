// Package erasure is the arithmetic of Reed-Solomon stripes.
//
// A stripe is some data blocks and some parity blocks, and any block follows
// from any Data of the others. The data blocks are whole, contiguous runs of a
// file, so that a task can read one from its own disk.
package erasure

import (
	"fmt"
	"sync"

	"github.com/klauspost/reedsolomon"
)

// A Code is the number of blocks of each kind in a stripe. With one data block
// and no parity, it describes a block that is only copied.
type Code struct {
	Data   int `json:"data"`
	Parity int `json:"parity"`
}

// Blocks returns the number of blocks in a stripe.
func (c Code) Blocks() int { return c.Data + c.Parity }

// BlockSize returns the length of a block in a stripe of size bytes. The bytes
// are divided evenly, so only the last data block can be shorter than the first.
func (c Code) BlockSize(size int64, block int) int64 {
	full := (size + int64(c.Data) - 1) / int64(c.Data)
	if block >= c.Data {
		return full
	}
	return max(min(full, size-int64(block)*full), 0)
}

// encoders holds one for each Code, as each caches the matrices it has inverted.
var encoders sync.Map

// Derive computes the wanted columns that are empty, in their own capacity, from
// those that are not. A column is the same range of each block, with zeros past
// the end of a short one.
func (c Code) Derive(columns [][]byte, wanted []bool) error {
	encoder, ok := encoders.Load(c)
	if !ok {
		// The default matrix is part of the stored format.
		fresh, err := reedsolomon.New(c.Data, c.Parity, reedsolomon.WithMaxGoroutines(1))
		if err != nil {
			return fmt.Errorf("RS(%d,%d): %w", c.Data, c.Parity, err)
		}
		encoder, _ = encoders.LoadOrStore(c, fresh)
	}
	return encoder.(reedsolomon.Encoder).ReconstructSome(columns, wanted)
}
