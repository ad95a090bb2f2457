package arena

import "testing"

func TestPiecesAreApartAndReused(t *testing.T) {
	a, err := New(4096)
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	pieces := [][]uint64{Make[uint64](a, 3), Make[uint64](a, 400), Make[uint64](a, 400)} // the last does not fit
	for i, piece := range pieces {
		for j := range piece[:cap(piece)] {
			piece[j] = uint64(i)
		}
	}
	for i, piece := range pieces {
		if piece[0] != uint64(i) || piece[len(piece)-1] != uint64(i) {
			t.Errorf("piece %d overlaps another", i)
		}
	}
	if a.Reset(); &Make[uint64](a, 1)[0] != &pieces[0][0] {
		t.Error("Reset did not take the memory back")
	}
}
