package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/sdk/client"
)

func nodeCommand() *cobra.Command {
	setMode := func(mode client.Mode) action {
		return forEach(func(ctx context.Context, s *session, name string) error { return s.SetMode(ctx, name, mode) })
	}
	var force, loseFiles, detach bool
	drain := clusterCommand("drain NAME...", "Move a node's work and pieces to other nodes", func(ctx context.Context, s *session, names []string) error {
		if err := setMode(api.Draining)(ctx, s, names); err != nil || detach {
			return err
		}
		return forEach(awaitDrained)(ctx, s, names)
	})
	drain.Flags().BoolVar(&detach, "detach", false, "do not wait; 'node show' tells what still blocks it")
	remove := clusterCommand("remove NAME...", "Remove a node for good, and revoke its key", forEach(func(ctx context.Context, s *session, name string) error {
		if loseFiles {
			return s.AbandonNode(ctx, name)
		}
		return s.RemoveNode(ctx, name, force)
	}))
	remove.Flags().BoolVar(&force, "force", false, "give up the pieces that it still holds, if others can replace them")
	remove.Flags().BoolVar(&loseFiles, "lose-files", false, "give them up even if files are lost with them")

	return group("node", "Watch and manage the cluster's machines", drain, remove,
		listCommand("ls", "List nodes", func(ctx context.Context, s *session, _ []string) ([]client.Node, error) { return s.Nodes(ctx) },
			table("NAME\tSTATE\tRACK\tEAC\tRUNNING\tCORES\tSPEED\tMEMORY\tSTORED\tFREE\tADDRESS", func(n client.Node) []any {
				return []any{n.Name, n.State, n.Rack, n.EAC, n.Running, n.Cores, n.Speed, memory(n.MemoryBytes), size(n.Space.UsedBytes), size(n.Space.FreeBytes), n.Address}
			})),
		listCommand("show NAME...", "Show a node", findEach("", func(ctx context.Context, s *session, name string) ([]client.Node, error) {
			return one(s.node(ctx, name))
		}), details(showNode)),
		clusterCommand("pause NAME...", "Start no more tasks on a node", setMode(api.Paused)),
		clusterCommand("resume NAME...", "End a pause or a drain", setMode(api.Active)))
}

func memory(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func (s *session) node(ctx context.Context, name string) (client.Node, error) {
	nodes, err := s.Nodes(ctx)
	if i := slices.IndexFunc(nodes, func(n client.Node) bool { return n.Name == name || string(n.ID) == name }); i >= 0 {
		return nodes[i], nil
	}
	return client.Node{}, cmp.Or(err, fmt.Errorf("no node is called %q", name))
}

func awaitDrained(ctx context.Context, s *session, name string) error {
	return poll(ctx, func() (bool, error) {
		switch n, err := s.node(ctx, name); {
		case err != nil:
			return false, err
		case n.State == "drained":
			s.say("%s is drained, and can be stopped or removed", name)
			return true, nil
		case len(n.Blockers) == 0:
			return false, fmt.Errorf("%s is no longer draining", name)
		default:
			s.say("%s still has %s", name, strings.Join(n.Blockers, "; "))
			return false, nil
		}
	})
}

func showNode(w io.Writer, n client.Node) {
	printRow(w, "name", n.Name)
	printRow(w, "id", n.ID)
	printRow(w, "state", n.State)
	printRow(w, "since", n.Since)
	if n.Problem != "" {
		printRow(w, "problem", n.Problem)
	}
	printRow(w, "address", n.Address)
	printRow(w, "rack", n.Rack)
	printRow(w, "platform", n.Platform)
	if n.Version != "" {
		printRow(w, "version", fmt.Sprintf("%s, with the %s", n.Version, n.Engine))
	}
	if len(n.Walls) > 0 {
		printRow(w, "walls", strings.Join(n.Walls, ", "))
	}
	if len(n.MissingWalls) > 0 {
		printRow(w, "walls missing", strings.Join(n.MissingWalls, ", "))
	}
	printRow(w, "offers", fmt.Sprintf("%g cores and %s", n.Cores, memory(n.MemoryBytes)))
	printRow(w, "speed", n.Speed)
	printRow(w, "Motley uses", fmt.Sprintf("%.1f cores and %s", n.OwnCores, memory(n.OwnMemoryBytes)))
	printRow(w, "others use", fmt.Sprintf("%.1f cores and %s", n.OthersCores, memory(n.OthersMemoryBytes)))
	printRow(w, "EAC", fmt.Sprintf("%d, with %d running", n.EAC, n.Running))
	printRow(w, "tasks fetched", showTraffic(n.Fetched))
	printRow(w, "moves fetched", showTraffic(n.Moved))
	for _, d := range n.Space.Disks {
		if d.Problem != "" {
			printRow(w, "disk", d.Path+": failed: "+d.Problem)
		} else if n.Stores || d.UsedBytes > 0 {
			printRow(w, "disk", fmt.Sprintf("%s: %s stored, %s free", d.Path, size(d.UsedBytes), size(d.FreeBytes)))
		}
	}
	if n.UnknownPieces > 0 {
		printRow(w, "unknown", count(n.UnknownPieces, "piece")+" that this cluster has no record of")
	}
	for _, blocker := range n.Blockers {
		printRow(w, "still has", blocker)
	}
}

func showTraffic(t client.Traffic) string {
	return fmt.Sprintf("%s from its rack, %s from others", size(t.InRackBytes), size(t.CrossRackBytes))
}
