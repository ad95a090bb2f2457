package task

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/protocol"
	"github.com/motley/motley/internal/record"
)

// A malformed record can be skipped as it is met. A damaged file or a crash cannot, since
// some of what came before has been emitted. So the task finds all that is at fault, and
// then starts again without it.

// omissions says why each record, or at the offset -1 each piece, is to be left out.
type omissions map[place]error

type place struct {
	piece  int
	offset int64
}

// skipRecord returns nil if the job may leave out one more bad record.
func (a *attempt) skipRecord(at input.Position, cause error) error {
	if a.Settings.SkipRecords == 0 {
		return cause
	}
	a.Stats.SkippedRecords++
	if a.Stats.list(Skip{a.split().Describe(at), cause.Error()}); a.Stats.SkippedRecords > a.Settings.SkipRecords {
		return TooManyBad(a.Settings, cause.Error())
	}
	return nil
}

// TooManyBad returns the error of a job that has skipped all the records that it may.
func TooManyBad(s plan.Settings, example string) error {
	return fmt.Errorf("more than %d records are bad (see --skip-bad-records), such as: %s", s.SkipRecords, example)
}

// reject takes a record that a built-in refuses.
func (a *attempt) reject(cause error) error {
	if a.reader == nil {
		return cause
	}
	return a.skipRecord(a.reader.Position(), cause)
}

func (a *attempt) omit(piece int, offset int64) bool {
	cause := a.omitted[place{piece, offset}]
	switch bad, isFile := errors.AsType[input.BadFile](cause); {
	case cause == nil:
		return false
	case !isFile:
		// Past the limit it is mapped, and so fails the task.
		return a.skipRecord(input.Position{Piece: piece, Start: offset}, cause) == nil
	case a.split()[piece].Start == 0: // so that each file counts once
		a.Stats.SkippedFiles++
		a.Stats.list(Skip{bad.File, bad.Cause.Error()})
	}
	return true
}

// diagnose returns what the task could succeed without, if the job may skip that.
func (a *attempt) diagnose(failure error) omissions {
	crash, crashed := errors.AsType[guestError](failure)
	files, records := a.Settings.SkipFiles, a.Settings.SkipRecords > 0
	// A damaged file can cause any failure, before its checksum is reached.
	if failure == nil || a.reader == nil {
		return nil
	}
	d := diagnosis{newAttempt(a.Task, quiet{a.host}, nil, omissions{}), 0}
	// If one of these fails, so will the task, and with a better message.
	if files {
		_ = d.eachSource(d.findBadFiles)
	}
	if records && (len(d.omitted) > 0 || crashed && crash.phase == protocol.Map) {
		_ = d.eachSource(d.findCrashes)
	}
	return d.omitted
}

type diagnosis struct {
	*attempt
	crashes int64
}

// quiet drops what guests print while they are tried.
type quiet struct{ Host }

func (quiet) Log([]byte) {}

func ignore(input.Position, error) error { return nil }

func (d *diagnosis) findBadFiles(r *input.Reader, _ plan.Source) error {
	for r.Reject = ignore; ; {
		_, err := d.read()
		if d.Work.Kind == plan.Sample && err != nil && !errors.Is(err, io.EOF) {
			err = input.BadFile{Cause: err} // it is for the maps to judge
		}
		if errors.As(err, new(input.BadFile)) {
			d.omitted[place{r.Position().Piece, -1}], err = err, r.NextPiece()
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// A suspect is a line or row, and where it ends in a batch.
type suspect struct {
	place
	end int
}

// findCrashes gives a fresh guest a batch at a time.
func (d *diagnosis) findCrashes(r *input.Reader, s plan.Source) error {
	if !s.Map.IsGuest() {
		return nil
	}
	if err := d.try(s.Map, nil); err != nil {
		return err // no record is to blame
	}
	var batch record.Batch
	var suspects []suspect
	r.Reject, r.Singly = ignore, true
	err := record.Each(record.SourceFunc(d.read), func(one record.Batch) (err error) {
		batch = append(batch, one...)
		if suspects = append(suspects, suspect{place{r.Position().Piece, r.Position().Start}, len(batch)}); len(batch) >= record.BatchSize {
			err = d.bisect(s.Map, batch, 0, suspects)
			batch, suspects = batch[:0], suspects[:0]
		}
		return err
	})
	if err != nil || len(suspects) == 0 {
		return err
	}
	return d.bisect(s.Map, batch, 0, suspects)
}

func (d *diagnosis) bisect(mapper plan.Program, batch record.Batch, start int, suspects []suspect) error {
	err := d.try(mapper, batch[start:suspects[len(suspects)-1].end])
	switch half := len(suspects) / 2; {
	case err == nil:
		return nil
	case half > 0:
		if err := d.bisect(mapper, batch, start, suspects[:half]); err != nil {
			return err
		}
		return d.bisect(mapper, batch, suspects[half-1].end, suspects[half:])
	}
	d.omitted[suspects[0].place] = fmt.Errorf("%.200s: %.200q", firstLine(err), batch[start:].First().Line())
	if d.crashes++; d.crashes > d.Settings.SkipRecords {
		return err
	}
	return nil
}

func (d *diagnosis) try(mapper plan.Program, b record.Batch) error {
	return d.runGuest(mapper, protocol.Map, record.Batches(b), func(record.Batch, int) error { return nil })
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
