package input

import "fmt"

const (
	// MaxSplits is the most splits that a job may have.
	MaxSplits = 1_000_000

	// MaxPieces keeps a split small enough for one message.
	MaxPieces = 512

	// expansion is a guess at how much larger a compressed file's text is.
	expansion = 4
)

// A Piece is the records of a file that start at or after Start and before End.
type Piece struct {
	File
	Start, End int64
	Whole      bool // End is the file's size, and its text may be longer
	InQuotes   bool `cbor:",omitempty"` // its first line goes on with a quoted CSV field
}

// A Split is the input of one task: pieces of consecutive files.
type Split []Piece

// Size returns the number of stored bytes that s covers.
func (s Split) Size() int64 {
	var size int64
	for _, p := range s {
		size += min(p.End, p.Size) - p.Start
	}
	return size
}

// Whole returns the piece that is all of f.
func (f File) Whole() Piece { return Piece{File: f, End: f.Size, Whole: true} }

// textSize estimates the length of the text in f.
func (f File) textSize() int64 {
	if f.compressed() {
		return f.Size * expansion
	}
	return f.Size
}

// TextSize estimates the length of the text in files.
func TextSize(files []File) int64 {
	var size int64
	for _, f := range files {
		size += f.textSize()
	}
	return size
}

// Cut divides files into splits of about splitSize bytes, in order. Small
// files share a split if pack is set.
func (f Format) Cut(files []File, splitSize int64, pack bool, shelf Shelf) ([]Split, error) {
	var splits []Split
	var room int64
	add := func(p Piece, size int64) {
		if len(splits) == 0 || !pack || size > room || len(splits[len(splits)-1]) == MaxPieces {
			splits, room = append(splits, nil), splitSize
		}
		splits[len(splits)-1] = append(splits[len(splits)-1], p)
		room -= size
	}
	for _, file := range files {
		ends := shelf.BlockEnds(file)
		cut := file.Size > splitSize || len(ends) > 1 && ends[0] >= splitSize/4
		if !cut || !f.splittable(file, shelf) {
			add(file.Whole(), file.textSize())
			continue
		}
		if int64(len(splits))+file.Size/splitSize > MaxSplits {
			return nil, fmt.Errorf("a split size of %d bytes makes more than the limit of %d splits", splitSize, MaxSplits)
		}
		// A piece lies in one block, so that one node has all of it.
		var start int64
		for _, blockEnd := range ends {
			slack := splitSize / 4 // a block that is a little too long is not halved
			if len(ends) == 1 {
				slack = 0
			}
			for n := max((blockEnd-start-slack+splitSize-1)/splitSize, 1); n > 0; n-- {
				end := start + (blockEnd-start)/n
				if len(ends) > 1 {
					room = 0
				}
				add(Piece{File: file, Start: start, End: end}, end-start)
				start = end
			}
		}
	}
	return splits, nil
}

// Pack puts whole files in splits of about size bytes, in order.
func Pack(files []File, size int64) (splits []Split) {
	var room int64
	for _, f := range files {
		if len(splits) == 0 || f.Size > room || len(splits[len(splits)-1]) == MaxPieces {
			splits, room = append(splits, nil), size
		}
		splits[len(splits)-1], room = append(splits[len(splits)-1], f.Whole()), room-f.Size
	}
	return splits
}

// Start returns a split in which to look for the first records of files.
func Start(files []File) (s Split) {
	for _, f := range files[:min(len(files), MaxPieces)] {
		s = append(s, f.Whole())
	}
	return s
}
