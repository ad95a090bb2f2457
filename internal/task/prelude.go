package task

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/protocol"
	"github.com/motley/motley/internal/record"
)

// These tasks find out what a job's plan depends on.

func (a *attempt) describe() error {
	const maxSize = 1 << 20
	size := 0
	err := a.runGuest(a.Work.Program, protocol.Describe, record.Batches(), func(b record.Batch, _ int) (err error) {
		if size += len(b); size > maxSize {
			return errors.New("its description is longer than the limit of 1 MiB")
		}
		for r := range b.All() {
			switch d, value := &a.Description, string(r.Value()); string(r.Key()) {
			case "combine":
				d.Combine = value
			case "reduce":
				d.Reduce = value
			case "sorted":
				d.Sorted = value == "true"
			case "sort-values":
				d.SortValues = value == "true"
			case "numeric":
				d.Numeric = value == "true"
			case "reverse":
				d.Reverse = value == "true"
			case "partition-fields":
				if d.PartitionFields, err = strconv.Atoi(value); err != nil || d.PartitionFields < 0 {
					return fmt.Errorf("asks for %.100q partition fields", value)
				}
			case "format":
				d.Format = input.Kind(value)
			case "column":
				d.Columns = append(d.Columns, value)
			default:
				return fmt.Errorf("asks for %.100q, which this Motley does not know", r.Key())
			}
		}
		return nil
	})
	if errors.Is(err, protocol.ErrNotSDK) {
		return fmt.Errorf("%w; run a plain filter with --map or --reduce", err)
	}
	return err
}

func (a *attempt) survey() error {
	a.Findings = make([]input.Finding, len(a.split()))
	var headers [][]string
	for i, p := range a.split() {
		a.host.Advance(input.Position{Piece: i, Start: p.Start})
		found, err := a.Work.Source(p.Source).Format.Survey(p, a.host.OpenFile)
		switch {
		case err != nil:
			return err
		case found.Columns == nil:
			a.Findings[i] = found
		case !a.Settings.SkipFiles:
			a.Findings[0] = found
			return nil
		default: // the first file may be the bad one
			headers = append(headers, found.Columns)
			a.Findings[0].Columns = commonest(headers)
		}
	}
	return nil
}

// commonest returns the first of the headers whose width the most have.
func commonest(headers [][]string) []string {
	widths := map[int]int{}
	for _, h := range headers {
		widths[len(h)]++
	}
	return slices.MaxFunc(headers, func(a, b []string) int { return cmp.Or(widths[len(a)]-widths[len(b)], min(len(a), 2)-min(len(b), 2)) })
}
