package member

import (
	"context"
	"errors"
	"io"

	"github.com/motley/motley/dfs"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/nodeagent/worker"
)

// file returns a stored file, which the job or intent in behalf may read.
func (l *link) file(behalf wire.Request, id layout.FileID, size int64) dfs.File {
	return dfs.File{Source: l.pieces, Size: size, Locate: func(ctx context.Context, offset int64) ([]layout.Stripe, error) {
		request := behalf
		request.Locate = []layout.Range{{File: id, Offset: offset, Size: size - offset}}
		grant, err := l.ask(ctx, request)
		if err != nil {
			return nil, err
		}
		return grant.Stripes[0], nil
	}}
}

func (l *link) writer(job plan.JobID, intent layout.Intent) *dfs.Writer {
	return &dfs.Writer{Intent: intent, Pieces: l.pieces, Place: func(ctx context.Context, v layout.Vacancy) (layout.Placement, error) {
		grant, err := l.ask(ctx, wire.Request{Job: job, Intent: intent.ID, Place: &v})
		return grant.Placement, err
	}}
}

func (l *link) Fetch(ctx context.Context, job plan.JobID, file layout.FileID, size int64, w io.WriterAt) error {
	return l.file(wire.Request{Job: job}, file, size).Download(ctx, w, func(int64) {})
}

func (l *link) Store(ctx context.Context, t plan.Task, part io.ReaderAt, size int64) (layout.Content, error) {
	return l.writer(t.Attempt.Job, t.Settings.Intent).Write(ctx, part, size)
}

func (l *link) Feed(ctx context.Context, t plan.Task, sources map[plan.StageID][]wire.Output) worker.Feed {
	return &feed{link: l, ctx: ctx, task: t, split: t.Pieces(), stripes: map[int][][]layout.Stripe{}, sources: sources, shuffles: map[plan.StageID]io.Reader{}}
}

// A feed reads what one attempt needs from the cluster.
type feed struct {
	*link
	ctx  context.Context
	task plan.Task

	split   input.Split
	stripes map[int][][]layout.Stripe // of each piece, by the first of those that were located together
	index   int
	reader  *dfs.Reader // of that piece

	sources  map[plan.StageID][]wire.Output
	shuffles map[plan.StageID]io.Reader
}

func (f *feed) ReadPiece(index int, p []byte, offset int64) (int, error) {
	if index < 0 || index >= len(f.split) || offset < 0 {
		return 0, errors.New("not a part of the task's input")
	}
	if f.reader == nil || index != f.index {
		if err := f.open(index); err != nil {
			return 0, err
		}
	}
	return f.reader.ReadAt(p, offset)
}

func (f *feed) open(index int) error {
	behalf := wire.Request{Job: f.task.Attempt.Job}
	const together = 512
	first := index / together * together
	if f.stripes[first] == nil {
		// A split may be hundreds of small files, so they are located together.
		request := behalf
		for _, piece := range f.split[first:min(first+together, len(f.split))] {
			request.Locate = append(request.Locate, layout.Range{File: piece.Stored, Offset: piece.Start - 1, Size: piece.End - piece.Start + 2})
		}
		grant, err := f.ask(f.ctx, request)
		if err != nil {
			return err
		}
		f.stripes[first] = grant.Stripes
	}
	piece := f.split[index]
	file := f.file(behalf, piece.Stored, piece.Size)
	file.Stripes = f.stripes[first][index-first]
	f.Close()
	f.index, f.reader = index, file.NewReader(f.ctx, piece.End)
	return nil
}

func (f *feed) Close() {
	if f.reader != nil {
		_ = f.reader.Close() // which never fails
	}
}
