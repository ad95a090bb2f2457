package worker

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Workers are tested as real processes, through the motley command.
func TestTheLogKeepsItsStartAndEnd(t *testing.T) {
	var all []byte
	for i := 0; len(all) < 5*logPart; i++ {
		all = fmt.Appendln(all, i)
	}
	for _, size := range []int{0, 1, logPart, logPart + 1, 2 * logPart, 2*logPart + 1, 3 * logPart, len(all)} {
		for _, writeSize := range []int{1, 100, len(all)} {
			var b board
			for piece := range slices.Chunk(all[:size], writeSize) {
				b.appendLog(piece)
			}
			want := string(all[:size])
			if size > 2*logPart {
				want = strings.Join([]string{want[:logPart], fmt.Sprintf("[cut short: %d bytes left out]", size-2*logPart), want[size-logPart:]}, "\n")
			}
			if b.log() != want {
				t.Errorf("%d bytes in writes of %d: got %q", size, writeSize, b.log())
			}
		}
	}
}
