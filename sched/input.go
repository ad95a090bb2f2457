package sched

import (
	"cmp"
	"slices"
)

// Links are the bytes that a node can fetch in a second.
type Links struct{ InRack, AcrossRacks float64 }

// Gigabits returns the links of nodes that have ports of so many gigabits a second.
// A way between racks is shared, and is taken to give half as much.
func Gigabits(port float64) Links { return Links{InRack: port * 125e6, AcrossRacks: port * 125e6 / 2} }

// An Input says where the bytes that a task reads are.
type Input struct {
	Bytes   int64
	Holders []Holding // of replicas and data blocks; parity is no use to a map

	// Width is how many blocks must be read to rebuild a coded one. It is 1 or less
	// for replicas.
	Width int
}

// A Holding is the part of some data that a node has.
type Holding struct {
	Node  NodeID
	Bytes int64
}

// A Locality says where most of a task's input is, seen from its node.
type Locality uint8

// The localities, the best first.
const (
	OnNode Locality = iota
	InRack
	Elsewhere
)

// maxHolders bounds the cost of a decision. Each holder past it has little.
const maxHolders = 32

type input struct {
	bytes float64
	width int
	nodes []part[*node] // the largest first
	homes []part[*node] // on which the task is local
	racks []part[rack]
}

type part[P comparable] struct {
	place P
	bytes float64
}

func (s *Scheduler) locate(given Input) input {
	in := input{bytes: float64(given.Bytes), width: given.Width, nodes: make([]part[*node], 0, len(given.Holders))}
	for _, h := range given.Holders {
		n := s.node(h.Node)
		in.nodes = append(in.nodes, part[*node]{n, float64(h.Bytes)})
		i := slices.IndexFunc(in.racks, func(p part[rack]) bool { return p.place == n.rack })
		if i < 0 {
			i, in.racks = len(in.racks), append(in.racks, part[rack]{place: n.rack})
		}
		in.racks[i].bytes = min(in.racks[i].bytes+float64(h.Bytes), in.bytes) // two replicas are no more than one
	}
	in.nodes, in.racks = largest(in.nodes), largest(in.racks)
	in.homes = major(in.nodes, in.bytes)
	return in
}

func largest[P comparable](parts []part[P]) []part[P] {
	slices.SortStableFunc(parts, func(a, b part[P]) int { return cmp.Compare(b.bytes, a.bytes) })
	return parts[:min(len(parts), maxHolders)]
}

func bytesIn[P comparable](parts []part[P], place P) float64 {
	for _, p := range parts {
		if p.place == place {
			return p.bytes
		}
	}
	return 0
}

// major returns the parts that are at least half of so many bytes.
func major[P comparable](parts []part[P], bytes float64) []part[P] {
	n := 0
	for n < len(parts) && 2*parts[n].bytes >= bytes {
		n++
	}
	return parts[:n]
}

// degraded reports whether the input is a coded block that must be rebuilt.
func (in *input) degraded() bool {
	return in.width > 1 && !slices.ContainsFunc(in.nodes, func(p part[*node]) bool { return p.place.up })
}

// transfer returns TASM's cost of reading the input from n: the seconds that each
// part takes over its link.
func (in *input) transfer(n *node, links Links) (seconds float64, from Locality) {
	if in.degraded() {
		return float64(in.width) * in.bytes / links.AcrossRacks, Elsewhere
	}
	onNode := bytesIn(in.nodes, n)
	inRack := max(bytesIn(in.racks, n.rack), onNode)
	switch {
	case in.bytes > 0 && 2*onNode >= in.bytes:
		from = OnNode
	case in.bytes > 0 && 2*inRack >= in.bytes:
		from = InRack
	default:
		from = Elsewhere
	}
	return (inRack-onNode)/links.InRack + (in.bytes-inRack)/links.AcrossRacks, from
}

// source returns the home from which n would read the input, or nil. Of the nearest
// ones it is that with the fewest readers for its performance.
func (in *input) source(n *node) (best *node) {
	for _, home := range in.homes {
		switch h := home.place; {
		case h == n:
			return n
		case !h.up:
		case best == nil, h.rack == n.rack && best.rack != n.rack:
			best = h
		case (h.rack == n.rack) == (best.rack == n.rack) && h.readLoad() < best.readLoad():
			best = h
		}
	}
	return best
}

func (n *node) readLoad() float64 {
	return float64(n.serving+1) / (n.speed.group * float64(max(n.headroom.Slots, 1)))
}
