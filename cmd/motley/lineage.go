package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/input"
)

func lineageCommand() *cobra.Command {
	var asJSON bool
	cmd := placeCommand("lineage PATH", "Tell what made a file or folder, and what was made from it", func(ctx context.Context, p place, args []string) error {
		lineage, err := p.lineage(ctx, args[0])
		if err != nil {
			return err
		}
		return printList([]api.Lineage{lineage}, asJSON, details(showLineage))
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func known(l api.Lineage) bool { return len(l.MadeBy)+len(l.UsedBy) > 0 }

// lineage knows a local file as itself or else, since it may have been copied or have passed
// through a cluster, by its contents.
func (p place) lineage(ctx context.Context, path string) (l api.Lineage, err error) {
	if isStored(path) && p.session == nil {
		return l, errNoCluster(path)
	} else if isStored(path) {
		return p.session.Lineage(ctx, api.TraceQuery{Path: storedPath(path)})
	}
	files, err := input.Tree(path)
	if err == nil && p.history == nil {
		if p.history, err = p.home.openHistory(ctx); err == nil {
			defer p.history.Close()
		}
	}
	if err == nil {
		l, err = p.history.Lineage(mapEach(files, func(f input.File) string { return f.Path }), nil)
	}
	if err != nil || known(l) {
		return l, err
	}
	files = files[:min(len(files), api.MaxBatch)]
	if err := identify(files); err != nil {
		return l, err
	}
	digests := mapEach(files, func(f input.File) string { return f.Digest })
	if p.session != nil {
		if l, err = p.session.Lineage(ctx, api.TraceQuery{Digests: digests}); err != nil || known(l) {
			return l, err
		}
	}
	return p.history.Lineage(nil, digests)
}

func showLineage(w io.Writer, l api.Lineage) {
	if !known(l) {
		fmt.Fprintln(w, "no job in your history has made or read this, as it is now")
	}
	for i, d := range slices.Concat(l.MadeBy, l.UsedBy) {
		verbs := []string{"made by", "after"}
		if i >= len(l.MadeBy) {
			verbs = []string{"read by", "and then"}
		}
		heading := fmt.Sprintf("%s job %d (%s)", verbs[min(d.Depth-1, 1)], d.Job, d.Name)
		if d.Run != 0 {
			heading += fmt.Sprint(" of run ", d.Run)
		}
		if d.State != api.Succeeded {
			heading += ", " + string(d.State)
		}
		if !d.Ended.IsZero() {
			heading += ", " + d.Ended.Local().Format(time.DateTime)
		}
		fmt.Fprintln(w, oneLine(heading))
		printRow(w, "  runs", d.Command)
		for _, m := range d.Modules {
			printRow(w, "  module", fmt.Sprintf("%s, digest %.16s", m.Path, m.Digest))
		}
		for _, in := range d.Inputs {
			printRow(w, "  input", describeUse(in))
		}
		for _, out := range d.Outputs {
			printRow(w, "  output", describeUse(out))
		}
	}
	if l.More {
		fmt.Fprintln(w, "and more jobs; see the view job_files of 'motley sql'")
	}
}

func describeUse(u api.Use) string {
	text := u.Path + ", "
	if u.Files > 1 {
		text += count(int(u.Files), "file") + ", "
	}
	if text += size(u.Bytes); u.MadeBy != 0 {
		return fmt.Sprint(text, ", from job ", u.MadeBy)
	} else if u.Digest != "" {
		return fmt.Sprintf("%s, digest %.16s", text, u.Digest)
	}
	return text
}
