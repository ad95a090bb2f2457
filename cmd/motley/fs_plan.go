package main

import (
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/motley/motley/sdk/client"
)

func planCommand() *cobra.Command {
	return listCommand("plan", "Show the moves that would bring together blocks that jobs read together",
		func(ctx context.Context, s *session, _ []string) ([]client.GatherPlan, error) {
			return one(s.PlanGathering(ctx))
		}, details(showPlan))
}

func showPlan(w io.Writer, p client.GatherPlan) {
	switch {
	case p.Groups == 0:
		fmt.Fprintln(w, "Nothing to move: jobs have read no blocks together more than once.")
		return
	case p.Pieces == 0:
		fmt.Fprintf(w, "Nothing to move: for the %s that jobs keep reading, no move would repay itself.\n", count(p.Groups, "group"))
		return
	}
	table("PATH\tOFFSET\tBLOCK\tSIZE\tFROM\tTO", func(m client.BlockMove) []any {
		return []any{m.Path, m.Offset, m.Block, size(m.Bytes), m.From, m.To}
	})(w, p.Moves)
	if more := p.Pieces - len(p.Moves); more > 0 {
		fmt.Fprintf(w, "and %s more\n", humanize.Comma(int64(more)))
	}
	fmt.Fprintf(w, "\nIf the jobs that read these %s run as often again:\n\tIN RACK\tCROSS-RACK\n", count(p.Groups, "group"))
	row := func(what string, t client.Traffic) {
		printRow(w, what, signedSize(t.InRackBytes), signedSize(t.CrossRackBytes))
	}
	row("fetched as blocks lie", p.Before)
	row("fetched after the moves", p.After)
	row("to move "+count(p.Pieces, "piece"), p.Moving)
	row("saving", p.Saving)
	if !p.Enabled {
		fmt.Fprintln(w, "\nThe manager runs with --no-gather, so it does not make these moves.")
	}
}

func signedSize(bytes int64) string {
	if bytes < 0 {
		return "-" + size(-bytes)
	}
	return size(bytes)
}
