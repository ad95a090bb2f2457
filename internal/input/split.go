package input

import "fmt"

const (
	// MaxSplits is the most splits that a job may have.
	MaxSplits = 1_000_000

	// maxPieces keeps a split small enough for one message.
	maxPieces = 512

	// expansion is a guess at how much larger a compressed file's text is.
	expansion = 4
)

// A Piece is the lines of a file that start at or after Start and before End.
type Piece struct {
	File
	Start, End int64
	Whole      bool // End is the file's size, and its text may be longer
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

func (f File) whole() Piece { return Piece{File: f, End: f.Size, Whole: true} }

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
// files share a split. With no files there is one empty split.
func Cut(files []File, splitSize int64, shelf Shelf) ([]Split, error) {
	splits, room := []Split{nil}, splitSize
	add := func(p Piece, size int64) {
		if last := splits[len(splits)-1]; len(last) > 0 && size > room || len(last) == maxPieces {
			splits, room = append(splits, nil), splitSize
		}
		splits[len(splits)-1] = append(splits[len(splits)-1], p)
		room -= size
	}
	for _, f := range files {
		ends := shelf.BlockEnds(f)
		cut := f.Size > splitSize || len(ends) > 1 && ends[0] >= splitSize/4
		if cut {
			var err error
			if cut, err = f.splittable(shelf); err != nil {
				return nil, err
			}
		}
		if !cut {
			add(f.whole(), f.textSize())
			continue
		}
		if int64(len(splits))+f.Size/splitSize > MaxSplits {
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
				add(Piece{File: f, Start: start, End: end}, end-start)
				start = end
			}
		}
	}
	return splits, nil
}
