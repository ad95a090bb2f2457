package erasure

import (
	"bytes"
	"math/bits"
	"slices"
	"testing"
)

// These bytes are on people's disks, so the code that makes them cannot change.
var stored = [][]byte{[]byte("one"), []byte("two"), []byte("six"), []byte("\x68\x70\x72"), []byte("\xff\xb4\x7b")}

func TestAnyDataBlocksGiveTheRest(t *testing.T) {
	code := Code{3, 2}
	for present := range 1 << code.Blocks() {
		columns, wanted := make([][]byte, code.Blocks()), make([]bool, code.Blocks())
		for i := range columns {
			if wanted[i] = present>>i&1 == 0; !wanted[i] {
				columns[i] = bytes.Clone(stored[i])
			}
		}
		err := code.Derive(columns, wanted)
		if enough := bits.OnesCount(uint(present)) >= code.Data; enough != (err == nil) || enough && !slices.EqualFunc(columns, stored, bytes.Equal) {
			t.Errorf("from blocks %05b: got %q, %v", present, columns, err)
		}
	}
}

func TestDataBlocksMakeUpTheStripe(t *testing.T) {
	code := Code{10, 4}
	for size := int64(100); size < 200; size++ {
		var total int64
		for block := range code.Data {
			total += code.BlockSize(size, block)
		}
		if total != size || code.BlockSize(size, 13) != code.BlockSize(size, 0) || code.BlockSize(size, 0) > size/10+1 {
			t.Errorf("the blocks of %d bytes are uneven, or come to %d", size, total)
		}
	}
}
