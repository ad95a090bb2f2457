package cluster

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/walls"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/manager/roster"
	"github.com/motley/motley/sched"
)

// defaultTaskMemory is that of a task with one guest and the default sizes.
const defaultTaskMemory = api.DefaultMemoryBytes + plan.Arenas*api.DefaultBufferBytes

func (s *Server) listNodes(context.Context, caller, api.None) (api.Nodes, error) {
	var statuses map[peer.ID]core.NodeStatus
	s.manager.Inspect(func(c *core.Core) { statuses = c.NodeStatuses() })
	return catalog.Get(s.catalog, func(tx *catalog.Tx) (list api.Nodes, err error) {
		for _, n := range s.roster.Members() {
			list.Nodes = append(list.Nodes, s.describeNode(tx, n, statuses[n.ID]))
		}
		return list, nil
	})
}

func (s *Server) describeNode(tx *catalog.Tx, n roster.Node, status core.NodeStatus) api.Node {
	node := api.Node{
		ID: n.ID, Machine: n.Machine, State: string(n.Mode), Since: n.Since.UTC(), Problem: n.Blocked,
		Running: status.Running, Speed: math.Round(100*cmp.Or(status.Speed, n.Speed)) / 100, Space: n.Report.Space, UnknownPieces: s.keeper.Unknown(n.ID),
		Fetched: n.Report.Fetched, Moved: n.Report.Moved,
		Connected: n.Up, Version: asLabel(n.Report.Self.Version), Engine: asLabel(n.Report.Self.Engine),
	}
	if n.Mode == api.Draining {
		node.Blockers = s.drainBlockers(tx, n.ID, status)
	}
	switch {
	case n.Mode == api.Draining && len(node.Blockers) == 0:
		node.State = "drained"
	case !n.Up && n.Blocked != "":
		node.State = "unreachable"
	case !n.Up:
		node.State = "down"
	case n.Mode == api.Active && status.Aside:
		node.State, node.Problem = "set-aside", "it kept failing tasks, and gets none for a few minutes"
	case n.Mode == api.Active:
		node.State = "ready"
		room := sched.Headroom{Capacity: sched.Capacity{MemoryBytes: n.Report.MemoryBytes.Free}, Containers: n.Report.Containers}
		node.EAC = room.EAC(defaultTaskMemory)
	}
	if n.Up {
		cores, memory := n.Report.Cores, n.Report.MemoryBytes
		node.OthersCores, node.OthersMemoryBytes = cores.Others, memory.Others
		node.OwnCores, node.OwnMemoryBytes = cores.Own, memory.Own
		node.MachineCores, node.MachineMemoryBytes = cores.Machine, memory.Machine
		node.FreeCores, node.FreeMemoryBytes, node.Containers = cores.Free, memory.Free, n.Report.Containers
		node.ClockSkewSeconds = n.Skew.Round(time.Millisecond).Seconds()
		node.Walls, node.MissingWalls = walls.Sort(n.Report.Self.Walls)
	}
	return node
}

// asLabel makes a word from a report, which nothing has checked, fit for a metric's label.
func asLabel(word string) string { return strings.ToValidUTF8(word[:min(len(word), 100)], "") }

func (s *Server) drainBlockers(tx *catalog.Tx, id peer.ID, status core.NodeStatus) (blockers []string) {
	if status.Running > 0 {
		blockers = append(blockers, english.Plural(status.Running, "running task", ""))
	}
	if status.Outputs > 0 {
		blockers = append(blockers, english.Plural(status.Outputs, "map output", "")+" of running jobs")
	}
	pieces, bytes := tx.Holdings(id)
	if pieces > 0 {
		blockers = append(blockers, fmt.Sprintf("%s (%s) to move", english.Plural(int(pieces), "piece", ""), humanize.Bytes(uint64(bytes))))
	}
	if stuck := min(s.keeper.Stuck(id), int(pieces)); stuck > 0 {
		blockers = append(blockers, fmt.Sprintf("%d of them with %s: add or start a node, make room, or give their files a narrower policy", stuck, api.NowhereToGo))
	}
	return blockers
}

const speedPeriod = 5 * time.Second

// saveSpeeds records the speeds by which data is placed. Since a change moves data,
// a node must be two performance groups from where it was.
func (s *Server) saveSpeeds() {
	const ratio = 1.3
	s.joining.Lock()
	defer s.joining.Unlock()
	for _, n := range s.roster.Members() {
		saved, sure := n.Speed, false
		s.manager.Inspect(func(c *core.Core) { n.Speed, sure = c.Speed(n.ID) })
		if sure && max(n.Speed/saved, saved/n.Speed) > ratio {
			_ = s.putNode(n.Node, nil) // a catalog that fails stops the manager
		}
	}
}

// changeNode records a member's new mode, if check allows.
func (s *Server) changeNode(name string, mode api.Mode, check func(*catalog.Tx, roster.Node) error) (roster.Node, error) {
	s.joining.Lock()
	defer s.joining.Unlock()
	for _, n := range s.roster.Members() {
		if n.Name == name || string(n.ID) == name {
			n.Mode = mode
			return n, s.putNode(n.Node, func(tx *catalog.Tx) error { return check(tx, n) })
		}
	}
	return roster.Node{}, api.NotFound("no node is called %q", name)
}

func (s *Server) setMode(_ context.Context, _ caller, change api.ModeChange) (api.None, error) {
	n, err := s.changeNode(change.Name, change.Mode, func(*catalog.Tx, roster.Node) error { return nil })
	if err == nil && n.Up {
		// So that no task starts between now and the node's next report.
		report := n.Report
		report.Running, report.Jobs, report.Changed = nil, nil, nil
		s.manager.Hear(n.ID, wire.Update{Report: &report})
	}
	return api.None{}, err
}

func (s *Server) removeNode(_ context.Context, _ caller, r api.NodeRemoval) (api.None, error) {
	n, err := s.changeNode(r.Name, api.Removed, func(tx *catalog.Tx, n roster.Node) error {
		if pieces, _ := tx.Holdings(n.ID); pieces > 0 && !r.Force && !r.LoseFiles {
			return api.Conflict("node %s still holds %s; drain it first, or give them up with --force", n.Name, english.Plural(int(pieces), "piece", ""))
		}
		if count, some := tx.FilesNeeding(n.ID); count > 0 && !r.LoseFiles {
			return api.Conflict("without node %s, %s would be lost for good, such as %s; bring it back and drain it, or give them up with --lose-files",
				n.Name, english.Plural(count, "file", ""), strings.Join(some, ", "))
		}
		return nil
	})
	if err == nil {
		s.revoke(string(n.ID))
	}
	return api.None{}, err
}
