package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
)

// A finder returns what a listing command lists.
type finder[T any] func(ctx context.Context, s *session, args []string) ([]T, error)

// listCommand returns a command that shows what it finds, or prints it as JSON. It
// does so even if finding also ends in an error.
func listCommand[T any](use, short string, find finder[T], show func(io.Writer, []T)) *cobra.Command {
	var asJSON bool
	cmd := clusterCommand(use, short, func(ctx context.Context, s *session, args []string) error {
		items, err := find(ctx, s, args)
		if items == nil && err != nil {
			return err
		}
		return cmp.Or(printList(items, asJSON, show), err)
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func printList[T any](items []T, asJSON bool, show func(io.Writer, []T)) error {
	if asJSON {
		out := json.NewEncoder(os.Stdout)
		out.SetIndent("", "  ")
		out.SetEscapeHTML(false)
		return out.Encode(append([]T{}, items...))
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	show(out, items)
	return out.Flush()
}

// table shows a row for each item, under tab-separated headings.
func table[T any](headings string, cells func(T) []any) func(io.Writer, []T) {
	return func(w io.Writer, items []T) {
		fmt.Fprintln(w, headings)
		for _, item := range items {
			printRow(w, cells(item)...)
		}
	}
}

// details shows each item as some rows of its own.
func details[T any](show func(io.Writer, T)) func(io.Writer, []T) {
	return func(w io.Writer, items []T) {
		for i, item := range items {
			if i > 0 {
				fmt.Fprintln(w)
			}
			show(w, item)
		}
	}
}

func printRow(w io.Writer, cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if t, ok := cell.(time.Time); ok {
			cell = t.Local().Format(time.DateTime)
		}
		texts[i] = oneLine(fmt.Sprint(cell))
	}
	fmt.Fprintln(w, strings.Join(texts, "\t"))
}

// gather collects a sequence, and returns nothing if it fails.
func gather[T any](items iter.Seq2[T, error]) ([]T, error) { return gatherSome(items, math.MaxInt) }

func gatherSome[T any](items iter.Seq2[T, error], most int) (all []T, _ error) {
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		if all = append(all, item); len(all) == most {
			break
		}
	}
	return all, nil
}

// findEach makes a finder of what is found for each argument, or else for fallback.
func findEach[T any](fallback string, find func(ctx context.Context, s *session, arg string) ([]T, error)) finder[T] {
	return func(ctx context.Context, s *session, args []string) (all []T, _ error) {
		if len(args) == 0 {
			args = []string{fallback}
		}
		for _, arg := range args {
			items, err := find(ctx, s, arg)
			if err != nil {
				return nil, err
			}
			all = append(all, items...)
		}
		return all, nil
	}
}

func one[T any](item T, err error) ([]T, error) { return []T{item}, err }

// poll calls done twice a second until it is, or fails.
func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(500 * time.Millisecond):
		}
	}
}
