// Package digest names bytes by their contents: XXH3-128, in hexadecimal.
package digest

import (
	"fmt"
	"io"

	"github.com/zeebo/xxh3"
)

// A Hash sums up what is written to it. The zero Hash is ready for use.
type Hash struct{ xxh3.Hasher }

// Digest returns the digest of all that has been written.
func (h *Hash) Digest() string { return fmt.Sprintf("%x", h.Sum128().Bytes()) }

// Of returns the digest of all that r holds.
func Of(r io.Reader) (string, error) {
	var h Hash
	_, err := io.Copy(&h, r)
	return h.Digest(), err
}
