package placement

import "slices"

// A draft is a layout that is being tried, and that can be taken back step by step.
// Nodes are known by their index in the survey.
type draft struct {
	*Survey
	rackOf []int
	racks  [][]int // the nodes that can be given pieces

	stripes []*stripe
	blocks  []*block
	groups  []*group

	was, now []burden // of each node
	hotBand  band
	steps    []step

	ledger
}

type stripe struct {
	Stored
	id       StripeID
	movable  bool
	was, now []int    // the node of each piece, or nowhere if it cannot be read
	hot      []*block // by index in the stripe, or nil where no group has the block
}

const nowhere = -1

// A block is one that some group reads.
type block struct {
	id     int
	stripe *stripe
	index  int
	groups []*group
}

func (b *block) size() int64 { return b.stripe.BlockSize(b.index) }

// holders yields the nodes from which the block can be read in the draft.
func (b *block) holders(yield func(node int) bool) {
	for i, node := range b.stripe.now {
		if node != nowhere && b.stripe.Pieces[i].Block == b.index && !yield(node) {
			return
		}
	}
}

func (b *block) isOn(node int) bool {
	i := slices.Index(b.stripe.now, node)
	return i >= 0 && b.stripe.Pieces[i].Block == b.index
}

// A burden is the bytes on a node: of data blocks, of those that groups read, and of
// pieces that have yet to be copied there.
type burden struct{ data, hot, arriving int64 }

// A step is where a stripe's pieces were before a change.
type step struct {
	stripe *stripe
	before []int
}

func (s *Survey) newDraft(history []Group, stored map[StripeID]Stored) *draft {
	d := &draft{Survey: s, now: make([]burden, len(s.nodes))}
	racks := map[string]int{}
	for i, n := range s.nodes {
		if _, known := racks[n.Rack]; !known {
			racks[n.Rack], d.racks = len(racks), append(d.racks, nil)
		}
		if d.rackOf, d.now[i].data = append(d.rackOf, racks[n.Rack]), s.dataBytes[i]; n.Takes(0) {
			d.racks[racks[n.Rack]] = append(d.racks[racks[n.Rack]], i)
		}
	}
	d.onNode, d.inRack = make([]int64, len(s.nodes)), make([]int64, len(racks))
	stripes := map[StripeID]*stripe{}
	for _, given := range history {
		g := &group{runs: given.Runs}
		for _, r := range given.Reads {
			if found, exists := stored[r.Stripe]; exists && given.Runs >= Recurring && r.Bytes > 0 {
				if stripes[r.Stripe] == nil {
					stripes[r.Stripe] = d.addStripe(r.Stripe, found)
				}
				b := d.addBlock(stripes[r.Stripe], r.Block)
				g.reads, b.groups = append(g.reads, read{b, r.Bytes}), append(b.groups, g)
			}
		}
		if len(g.reads) > 0 {
			d.groups = append(d.groups, g)
			d.outdate(g)
		}
	}
	d.was, d.hotBand = slices.Clone(d.now), d.newHotBand()
	return d
}

func (d *draft) addStripe(id StripeID, stored Stored) *stripe {
	s := &stripe{Stored: stored, id: id, movable: d.Settled(stored.Stripe, stored.Shape), hot: make([]*block, stored.Blocks())}
	for _, p := range s.Pieces {
		if d.Readable(p) {
			s.was = append(s.was, d.index[p.Node.ID])
		} else {
			s.was, s.movable = append(s.was, nowhere), false
		}
	}
	s.now, d.stripes = s.was, append(d.stripes, s)
	return s
}

func (d *draft) addBlock(s *stripe, index int) *block {
	if s.hot[index] == nil {
		b := &block{id: len(d.blocks), stripe: s, index: index}
		s.hot[index], d.blocks = b, append(d.blocks, b)
		for node := range b.holders {
			d.now[node].hot += b.size()
		}
	}
	return s.hot[index]
}

// newHotBand bounds a node's part of the blocks that are gathered, since their tasks
// follow them. It leaves room for any one group.
func (d *draft) newHotBand() band {
	var bytes, widest int64
	for _, b := range d.now {
		bytes += b.hot
	}
	for _, g := range d.groups {
		var size int64
		for _, r := range g.reads {
			size += r.size()
		}
		widest = max(widest, size)
	}
	return d.newBand(bytes, widest)
}

// try puts a stripe's pieces on some nodes, unless that would overburden one.
func (d *draft) try(s *stripe, nodes []int) bool {
	before := s.now
	d.steps = append(d.steps, step{s, before})
	d.set(s, nodes)
	if slices.ContainsFunc(nodes, d.overburdened) || slices.ContainsFunc(before, d.overburdened) {
		d.rewind(len(d.steps) - 1)
		return false
	}
	return true
}

// rewind takes back all but so many steps.
func (d *draft) rewind(steps int) {
	for _, step := range slices.Backward(d.steps[steps:]) {
		d.set(step.stripe, step.before)
	}
	d.steps = d.steps[:steps]
}

func (d *draft) set(s *stripe, nodes []int) {
	for i, node := range nodes {
		if b := s.hot[s.Pieces[i].Block]; b != nil && node != s.now[i] {
			d.outdate(b.groups...)
		}
	}
	d.count(s, -1)
	s.now = nodes
	d.count(s, 1)
}

// count adds the stripe's moves to the totals, or takes them away.
func (d *draft) count(s *stripe, sign int64) {
	d.effort += len(s.now)
	for i, to := range s.now {
		from, index := s.was[i], s.Pieces[i].Block
		if from == to {
			continue
		}
		size := sign * s.BlockSize(index)
		d.now[to].arriving += size
		d.moves.add(d.copying(s, i), sign)
		if index < s.Data {
			d.now[from].data, d.now[to].data = d.now[from].data-size, d.now[to].data+size
		}
		if s.hot[index] != nil {
			d.now[from].hot, d.now[to].hot = d.now[from].hot-size, d.now[to].hot+size
		}
	}
}

// overburdened reports whether the draft fills a node, or takes it outside its share
// or further outside.
func (d *draft) overburdened(node int) bool {
	n, was, now := d.nodes[node], d.was[node], d.now[node]
	// What leaves makes no room, as it goes only afterwards.
	n.UsedBytes, n.FreeBytes = n.UsedBytes+now.arriving, n.FreeBytes-now.arriving
	share := d.dataBand()
	return now.arriving > 0 && (!n.Takes(0) || n.nearlyFull()) ||
		now.data > max(share.ceiling(n), was.data) || now.data < min(share.floor(n), was.data) ||
		now.hot > max(d.hotBand.ceiling(n), was.hot)
}
