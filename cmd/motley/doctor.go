package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/version"
	"github.com/motley/motley/sdk/client"
)

const (
	// mostSkew is far above the time that a report takes, even on a busy machine.
	mostSkew = 30 * time.Second

	// lowDiskBytes is little on any disk, whoever has filled it.
	lowDiskBytes = 1 << 30

	portsAtOnce = 128
)

// A finding is something wrong, and what to do about it.
type finding struct {
	Check   string `json:"check"`
	Node    string `json:"node,omitempty"`
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

type findings []finding

func (f *findings) add(check, node, problem, remedy string) {
	*f = append(*f, finding{check, node, problem, remedy})
}

func doctorCommand() *cobra.Command {
	return listCommand("doctor", "Look for what is wrong with the cluster, and say how to mend it", examine, showFindings)
}

func examine(ctx context.Context, s *session, _ []string) ([]finding, error) {
	asked := time.Now()
	status, err := s.Status(ctx)
	if err != nil {
		return nil, err
	}
	var f findings
	f.checkManager(status, asked, time.Now())
	f.checkSafeguards(status)
	s.say("%s", describeCopies(status))
	for i, blocked := range tryPorts(ctx, s, status.Nodes) {
		n := status.Nodes[i]
		if f.checkLink(n, blocked); n.Connected {
			f.checkAgent(n, status.Version)
			f.checkDisks(n)
			f.checkWalls(n)
		}
	}
	if err := f.checkFiles(s.Check(ctx, "/", false), status.Safety); err != nil {
		return f, err
	}
	if len(f) > 0 {
		return f, fmt.Errorf("found %s", count(len(f), "problem"))
	}
	s.say("found nothing wrong with the manager, %s or the files", count(len(status.Nodes), "node"))
	return nil, nil
}

func showFindings(w io.Writer, found []finding) {
	for _, f := range found {
		if f.Node != "" {
			f.Problem = "node " + f.Node + ": " + f.Problem
		}
		fmt.Fprintf(w, "%s: %s\n  remedy: %s\n", f.Check, oneLine(f.Problem), oneLine(f.Remedy))
	}
}

// tryPorts returns, for each connected node, why its data port cannot be reached from here.
func tryPorts(ctx context.Context, s *session, nodes []client.Node) []error {
	blocked := make([]error, len(nodes))
	var tries errgroup.Group
	tries.SetLimit(portsAtOnce)
	for i, n := range nodes {
		if n.Connected {
			tries.Go(func() error { blocked[i] = s.Reach(ctx, n); return nil })
		}
	}
	_ = tries.Wait() // each has kept its own error
	return blocked
}

// checkManager is given the times, by this machine's clock, between which the manager read its own.
func (f *findings) checkManager(status client.ClusterStatus, asked, answered time.Time) {
	if len(status.Nodes) == 0 {
		f.add("node", "", "the cluster has no nodes", "run 'motley agent --data DIR --join TOKEN' with a token from 'motley token create --role agent'")
	} else if !slices.ContainsFunc(status.Nodes, func(n client.Node) bool { return n.State == "ready" }) {
		f.add("node", "", "no node is ready, so no job can run", "start an agent, or run 'motley node resume NAME'")
	}
	f.checkClock("", "this machine's clock", max(asked.Sub(status.Now), 0)+min(answered.Sub(status.Now), 0))
	f.checkVersion("", "this command", version.String(), status.Version)
}

func (f *findings) checkClock(node, whose string, ahead time.Duration) {
	if ahead.Abs() <= mostSkew {
		return
	}
	side := "ahead of"
	if ahead < 0 {
		side = "behind"
	}
	f.add("clock", node, fmt.Sprintf("%s is %s %s the manager's", whose, ahead.Abs().Round(time.Second), side),
		"keep both machines on NTP, as by 'timedatectl set-ntp true'; a day's difference breaks TLS")
}

func (f *findings) checkVersion(node, what, is, managers string) {
	if is != managers {
		f.add("version", node, fmt.Sprintf("%s is %s, and the manager is %s", what, cmp.Or(is, "too old to give its version"), managers),
			"install the same release on both machines, and restart what ran the older one")
	}
}

func (f *findings) checkLink(n client.Node, blocked error) {
	switch n.State {
	case "unreachable":
		f.add("data-port", n.Name, n.Problem, "open the port to the manager, the other nodes and users, or restart the agent with --advertise HOST:PORT")
	case "down":
		f.add("node", n.Name, "it has been down since "+n.Since.Local().Format(time.DateTime),
			"start its agent; if the machine is gone for good, run 'motley node remove --force "+n.Name+"'")
	case "draining":
		if i := slices.IndexFunc(n.Blockers, func(b string) bool { return strings.Contains(b, api.NowhereToGo) }); i >= 0 {
			_, remedy, _ := strings.Cut(n.Blockers[i], ": ")
			f.add("node", n.Name, "its drain is stuck, since some pieces have "+api.NowhereToGo, remedy)
		}
	case "set-aside":
		f.add("node", n.Name, n.Problem, "look for the cause in its agent's log, and in 'motley job logs'")
	}
	if blocked != nil {
		f.add("data-port", n.Name, fmt.Sprintf("this machine cannot reach its data port at %s (%v)", n.Address, blocked),
			"open the port to this machine, or restart the agent with an --advertise address that users can reach too")
	}
}

func (f *findings) checkAgent(n client.Node, managersVersion string) {
	f.checkClock(n.Name, "its clock", time.Duration(n.ClockSkewSeconds*float64(time.Second)))
	f.checkVersion(n.Name, "its agent", n.Version, managersVersion)
	if n.Engine == api.Interpreter {
		f.add("engine", n.Name, "it interprets WebAssembly, which is many times slower than compiling it ("+n.Platform+")",
			"use an arm64 build, or an amd64 one with SSE4.1, and let it map executable memory; or keep it for storage with 'motley node pause "+n.Name+"'")
	}
}

func (f *findings) checkDisks(n client.Node) {
	before := len(*f)
	for _, d := range n.Space.Disks {
		switch {
		case d.Problem != "":
			f.add("disk", n.Name, d.Path+" has failed: "+d.Problem, "mount it again, or restart the agent with --disk for only the others")
		case d.FreeBytes < lowDiskBytes || nearlyFull(d.UsedBytes, d.FreeBytes):
			f.add("disk", n.Name, fmt.Sprintf("%s has %s free above its reserve", d.Path, size(d.FreeBytes)),
				"make room on it, as by 'motley fs rm --purge'; or add a --disk, or lower the agent's --reserve")
		}
	}
	if space := n.Space; len(*f) == before && n.Stores && nearlyFull(space.UsedBytes, space.FreeBytes) {
		f.add("disk", n.Name, fmt.Sprintf("it has %s left of its limit of %s", size(space.FreeBytes), size(space.UsedBytes+space.FreeBytes)),
			"restart its agent with a larger --storage, add a node, or remove files")
	}
}

func nearlyFull(used, free int64) bool { return free <= (used+free)/10 }
