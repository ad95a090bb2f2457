package store

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/motley/motley/internal/layout"
)

func FuzzAPieceIsReadRightOrRefused(f *testing.F) {
	all := make([]byte, bufferSize+2*chunkSize)
	must(rand.NewChaCha8([32]byte{}).Read(all))
	f.Add(uint32(len(all)-1), uint32(chunkSize-1), uint32(bufferSize), uint32(0), []byte{}, int8(0))
	f.Add(uint32(2*chunkSize), uint32(0), uint32(2*chunkSize), uint32(100), []byte("damage"), int8(0))
	f.Add(uint32(9), uint32(0), uint32(10), uint32(footerSize), []byte{9}, int8(-1))
	f.Add(uint32(9), uint32(3), uint32(1), uint32(footerSize), make([]byte, footerSize), int8(footerSize))

	s, id := must(Open(newConfig(f))), layout.NewIntentID().NewPiece()
	path := s.disks[0].path(id)
	f.Fuzz(func(t *testing.T, last, offset, size, fromEnd uint32, patch []byte, growth int8) {
		block := all[:1+int(last)%len(all)]
		from := int(offset) % len(block)
		want := block[from:][:int(size)%(len(block)-from+1)]

		// A store's own write would spend the time in syncs.
		file := must(os.Create(path))
		must(writePiece(file, id, bytes.NewReader(block), int64(len(block))))
		good := must(os.ReadFile(path))
		length := max(int64(len(good))+int64(growth), 0)
		must(0, file.Truncate(length))
		must(file.WriteAt(patch, max(length-int64(fromEnd), 0)))
		must(0, file.Close())

		got, err := read(s, id, from, len(want))
		if errors.Is(err, ErrDamaged) && bytes.HasPrefix(want, got) && !bytes.Equal(must(os.ReadFile(path)), good) {
			return
		}
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("got %d bytes and %v; want %d bytes, or a refusal after a part of them", len(got), err, len(want))
		}
	})
}
