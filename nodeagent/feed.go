package nodeagent

import (
	"context"
	"errors"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
)

// A pieceFeed is the worker.Feed of an agent that is in no cluster.
type pieceFeed struct {
	ctx   context.Context
	open  func(context.Context, input.Piece) input.Handle
	split input.Split

	index  int
	handle input.Handle // of that piece
}

var errNotInput = errors.New("not a part of the task's input")

func (f *pieceFeed) ReadPiece(index int, p []byte, offset int64) (int, error) {
	if index < 0 || index >= len(f.split) || !f.split[index].Remote() || offset < 0 {
		return 0, errNotInput
	}
	if f.handle == nil || index != f.index {
		f.Close()
		f.index, f.handle = index, f.open(f.ctx, f.split[index])
	}
	return f.handle.ReadAt(p, offset)
}

func (*pieceFeed) ReadShuffle(plan.StageID, []byte) (int, error) { return 0, errNotInput }

func (f *pieceFeed) Close() {
	if f.handle != nil {
		_ = f.handle.Close() // what it read could not change
	}
}
