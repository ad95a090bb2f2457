package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/sdk/client"
)

func lsCommand() *cobra.Command {
	var recursive, trash bool
	cmd := listCommand("ls [PATH...]", "List files", findEach("/", func(ctx context.Context, s *session, arg string) ([]client.File, error) {
		if trash {
			return s.Trash(ctx, storedPath(arg))
		}
		return gather(s.List(ctx, storedPath(arg), recursive))
	}), func(w io.Writer, files []client.File) {
		heading := "MODIFIED"
		if trash {
			heading = "KEPT UNTIL"
		}
		table("SIZE\tPOLICY\tOWNER\t"+heading+"\tPATH", func(f client.File) []any {
			cells := []any{size(f.Size), f.Policy, ownership(f), f.Modified, f.Path}
			if f.Folder {
				cells[0], cells[4] = "-", f.Path+"/"
			}
			if trash {
				cells[3] = f.Expires
			}
			return cells
		})(w, files)
	})
	cmd.Flags().BoolVarP(&recursive, "recursive", "r", false, "list all that is below a folder")
	cmd.Flags().BoolVar(&trash, "trash", false, "list what has been removed")
	return cmd
}

func ownership(f client.File) string {
	if f.Shared {
		return strings.TrimSpace(f.Owner + " (shared)")
	}
	return f.Owner
}

// A fileLayout is a file and where its pieces are.
type fileLayout struct {
	client.File
	Stripes []client.Stripe `json:"stripes"`
}

func statCommand() *cobra.Command {
	return listCommand("stat PATH...", "Show a file, and where its pieces are", findEach("", func(ctx context.Context, s *session, arg string) ([]fileLayout, error) {
		f, err := s.Stat(ctx, storedPath(arg))
		if err != nil {
			return nil, err
		}
		stripes, err := gather(s.Stripes(ctx, f))
		for _, stripe := range stripes {
			slices.SortStableFunc(stripe.Pieces, func(a, b layout.Piece) int { return a.Block - b.Block })
			for i := range stripe.Pieces {
				stripe.Pieces[i].Node.Ticket = "" // which is a secret
			}
		}
		return one(fileLayout{f, stripes}, err)
	}), details(showFile))
}

func showFile(w io.Writer, f fileLayout) {
	printRow(w, "path", f.Path)
	printRow(w, "owner", ownership(f.File))
	printRow(w, "policy", f.Policy)
	printRow(w, "modified", f.Modified)
	if !f.Folder {
		printRow(w, "size", fmt.Sprintf("%s (%d bytes)", size(f.Size), f.Size))
		printRow(w, "digest", f.Digest)
	}
	for i, stripe := range f.Stripes {
		var data, parity []string
		for _, p := range stripe.Pieces {
			name := p.Node.Name
			if p.Doubtful {
				name += "(unavailable)"
			}
			if p.Block < stripe.Data {
				data = append(data, name)
			} else {
				parity = append(parity, name)
			}
		}
		text := fmt.Sprintf("%s, data on %s", size(stripe.Size), strings.Join(data, " "))
		if parity != nil {
			text += ", parity on " + strings.Join(parity, " ")
		}
		printRow(w, fmt.Sprint("stripe ", i), text)
	}
}

func duCommand() *cobra.Command {
	return listCommand("du [PATH...]", "Total the size of files, and what they take with replicas and parity",
		findEach("/", func(ctx context.Context, s *session, arg string) ([]client.Usage, error) {
			return one(s.Usage(ctx, storedPath(arg)))
		}),
		table("FILES\tSIZE\tSTORED\tPATH", func(u client.Usage) []any { return []any{u.Files, size(u.Size), size(u.StoredBytes), u.Path} }))
}

func fsckCommand() *cobra.Command {
	var verify bool
	find := findEach("/", func(ctx context.Context, s *session, arg string) ([]client.Health, error) {
		return gather(s.Check(ctx, storedPath(arg), verify))
	})
	cmd := listCommand("fsck [PATH...]", "Tell how many more failures each file survives", func(ctx context.Context, s *session, args []string) ([]client.Health, error) {
		files, err := find(ctx, s, args)
		nodes, _ := s.Nodes(ctx) // the files matter more
		for _, n := range nodes {
			if n.UnknownPieces > 0 {
				s.warn(fmt.Errorf("node %s keeps %s that this cluster has no record of", n.Name, count(n.UnknownPieces, "piece")))
			}
		}
		if lost := len(slices.DeleteFunc(slices.Clone(files), func(h client.Health) bool { return h.Survives >= 0 })); lost > 0 {
			err = fmt.Errorf("%s cannot be read now", count(lost, "file"))
		}
		return files, err
	}, table("STATE\tSURVIVES\tPOLICY\tPATH", func(h client.Health) []any {
		survives := fmt.Sprintf("%d of %d", h.Survives, h.Intended)
		if h.Survives < 0 {
			survives = "-"
		}
		return []any{h.State, survives, h.Policy, h.Path}
	}))
	cmd.Flags().BoolVar(&verify, "verify", false, "have the nodes read every piece first")
	return cmd
}
