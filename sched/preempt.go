package sched

import (
	"cmp"
	"slices"
)

// How long a pool may be held below its minimum, or below half of its fair share,
// before it takes containers from others.
const minimumTimeout, shareTimeout = 5.0, 30.0

// preempt returns the youngest tasks of pools above their shares, enough to make
// up the shortfall of those that have been starved.
func (s *Scheduler) preempt() (victims []*Grant) {
	if !s.Policy.has(Preemption) {
		return nil
	}
	var youngest []*Grant
	taken := map[*pool]int{}
	for _, p := range s.pools {
		shortfall := p.shortfall()
		first := slices.IndexFunc(p.wanting, func(j *seat[*Job]) bool { return j.item.demand() > 0 && j.item.TaskMemory <= s.memory.roomiest })
		if shortfall == 0 || first < 0 {
			continue
		}
		if youngest == nil {
			youngest = s.surplus()
		}
		j := p.wanting[first].item
		p.taking = p.running + shortfall
		p.update()
		youngest = slices.DeleteFunc(youngest, func(g *Grant) bool {
			from := g.stage.job.pool
			take := shortfall > 0 && float64(from.running-taken[from]) > from.share+0.05 && g.blocks(j) && j.needsMoreOf(g.node, victims)
			if take {
				victims, shortfall = append(victims, g), shortfall-1
				taken[from]++
				if n := g.node; !g.leavesMemoryFor(j) { // more will have to go from the same node
					j.claim, n.claim = n, j
				}
			}
			return take
		})
	}
	return victims
}

// shortfall returns how many containers p may now take.
func (p *pool) shortfall() int {
	now, target := p.s.now, 0
	overdue := func(since *float64, level int, timeout float64) bool {
		if *since = min(*since, now); p.running >= level || p.seat.in == nil {
			*since = never
		}
		return now-*since >= timeout
	}
	if minimum := min(p.Min, p.wholeShare()); overdue(&p.belowMinSince, minimum, minimumTimeout) {
		target = minimum
	}
	if overdue(&p.belowHalfSince, p.halfShare(), shareTimeout) {
		target = p.wholeShare()
	}
	return max(target-p.running, 0)
}

// surplus returns the grants of pools above their shares, the youngest first.
func (s *Scheduler) surplus() (grants []*Grant) {
	for j := range s.jobs {
		if float64(j.pool.running) > j.pool.share {
			grants = append(grants, j.grants...)
		}
	}
	slices.SortStableFunc(grants, func(a, b *Grant) int { return cmp.Compare(b.started, a.started) })
	return grants
}

// blocks reports whether stopping g would bring a task of j nearer to starting.
func (g *Grant) blocks(j *Job) bool {
	n := g.node
	if n.claim != nil || !n.open() {
		return n.claim == j
	}
	return n.couldMakeRoom(j) && (g.leavesMemoryFor(j) || j.claim == nil)
}

func (g *Grant) leavesMemoryFor(j *Job) bool {
	return g.node.freeMemory()+g.stage.job.TaskMemory >= j.TaskMemory
}
