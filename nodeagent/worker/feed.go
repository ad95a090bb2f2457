package worker

import (
	"errors"
	"io"

	"github.com/motley/motley/internal/plan"
)

// A Feed is the agent's source of what a worker, with no keys and no network,
// cannot read for itself.
type Feed interface {
	// ReadPiece reads the stored file of a piece of the task's split.
	ReadPiece(index int, p []byte, offset int64) (int, error)

	// ReadShuffle reads on in the task's partition of those outputs of a stage that
	// other nodes hold: in task order, as shuffle.Send writes each.
	ReadShuffle(from plan.StageID, p []byte) (int, error)

	Close()
}

// A call asks the agent for open files, or else to read from its Feed into the board's window.
type call struct {
	Open []fileID `cbor:",omitempty"`

	Shuffle bool
	Index   int // of the piece or the stage
	Offset  int64
	Size    int
}

type answer struct {
	Errnos []int `cbor:",omitempty"` // of the files that were to be opened

	Size  int
	EOF   bool
	Error string
}

func (c call) read(feed Feed, window []byte) (a answer) {
	var err error
	switch p := window[:min(max(c.Size, 0), len(window))]; {
	case feed == nil:
		err = errors.New("this node is in no cluster")
	case c.Shuffle:
		a.Size, err = feed.ReadShuffle(plan.StageID(c.Index), p)
	default:
		a.Size, err = feed.ReadPiece(c.Index, p, c.Offset)
	}
	if a.EOF = errors.Is(err, io.EOF); err != nil && !a.EOF {
		a.Error = err.Error()
	}
	return a
}

// A feedError is a failure of the agent to fetch something.
type feedError struct{ error }

// A fed is the worker's end of one stream or file of a Feed.
type fed struct {
	server *server
	call   call
}

func (f fed) Read(p []byte) (int, error) {
	f.call.Size = len(p)
	a, err := f.server.ask(f.call)
	if err != nil {
		return 0, err
	}
	n := copy(p, f.server.board.window[:a.Size])
	switch {
	case a.Error != "":
		return n, feedError{errors.New(a.Error)}
	case a.EOF:
		return n, io.EOF
	}
	return n, nil
}

func (f fed) ReadAt(p []byte, offset int64) (n int, err error) {
	for read := 0; n < len(p) && err == nil; n += read {
		f.call.Offset = offset + int64(n)
		read, err = f.Read(p[n:])
	}
	return n, err
}

// Close never fails, since a stored file cannot change.
func (fed) Close() error { return nil }
