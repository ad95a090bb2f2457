package input

import (
	"errors"
	"slices"
)

// A piece of a CSV file cannot tell by itself whether it starts inside quotes, and a
// file cannot tell in which order another has its columns. A survey finds out both
// before the job is planned.

// A Finding is what a survey learns of one piece.
type Finding struct {
	// Whether its last line ends inside quotes, if its first starts outside and inside them.
	FromOutside, FromInside bool

	Columns []string `cbor:",omitempty"` // of its file, if the piece is empty
}

// ToSurvey returns the pieces of s on which the start of another piece depends.
func (f Format) ToSurvey(s Split) Split {
	return slices.DeleteFunc(slices.Clone(s), func(p Piece) bool { return p.End >= p.Size || f.NoQuotes || f.kindOf(p.File) != CSV })
}

// HeadersToSurvey returns empty pieces of the first few files, if the first of them that
// has a header must set the order of columns for others.
func (f Format) HeadersToSurvey(files []File) (s Split) {
	const most = 32
	if f.Columns == nil && len(files) > 1 && f.kindOf(files[0]) == CSV {
		for _, file := range files[:min(len(files), most)] {
			s = append(s, Piece{File: file})
		}
	}
	return s
}

// Survey surveys a piece. It leaves a bad file to the task that will map it.
func (f Format) Survey(p Piece, open Opener) (Finding, error) {
	t := &text{Piece: p, format: f}
	found, err := t.survey(open)
	if err != nil {
		err = t.blame(err, true)
	}
	if t.handle != nil {
		_ = t.handle.Close() // the map, too, notices a change
	}
	if errors.As(err, new(BadFile)) {
		return found, nil
	}
	return found, err
}

func (t *text) survey(open Opener) (found Finding, _ error) {
	handle, err := open(t.Piece)
	if err != nil {
		return found, err
	}
	t.handle = handle
	tb, err := surveyTable(t)
	if err != nil {
		return found, err
	}
	if t.End == 0 {
		return Finding{Columns: tb.header.names}, nil
	}
	for found.FromInside = true; ; {
		line, err := t.next()
		if err != nil {
			return found, ignoreEOF(err)
		}
		same := found.FromInside == found.FromOutside
		if found.FromOutside = tb.endsOpen(line, found.FromOutside); same {
			found.FromInside = found.FromOutside
		} else {
			found.FromInside = tb.endsOpen(line, found.FromInside)
		}
	}
}
