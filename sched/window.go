package sched

import "math"

// The fair window has two forms. Both serve the pool that is furthest short of its
// due: ours counts container time, and the published one counts grants.

const (
	// window is how many seconds of its share a pool can be owed, or owe.
	window = 600.0

	// horizon is the time over which a deficit is made good. Looking that far ahead
	// keeps a pool that is a little behind from taking every container.
	horizon = 30.0
)

// An account is what a pool has had, beside what it should have.
type account struct {
	share   float64 // its fair share, as of the last review
	due     int     // containers up to which it goes before other pools
	taking  int     // containers up to which it has preempted
	deficit float64 // container seconds, as of the last review
	used    float64 // container seconds, from then to the time accrued
	accrued float64

	recent int // grants in the published window

	belowMinSince, belowHalfSince float64
}

// accrue must be called before the pool's running tasks change.
func (p *pool) accrue() {
	p.used += float64(p.running) * (p.s.now - p.accrued)
	p.accrued = p.s.now
}

func (p *pool) timeRank() float64 {
	return (float64(p.running)*horizon + p.used - p.deficit) / p.Weight
}

// settleShares divides the containers that were in use since the last review, and
// books what each pool had more or less. A pool with no work has no share, so it
// saves up nothing while it sleeps.
func (s *Scheduler) settleShares(elapsed float64) {
	s.forgetIdlePools()
	claims, inUse := make([]claim, len(s.pools)), 0.0
	for i, p := range s.pools {
		p.accrue()
		demand := p.running + p.sum((*Job).demand)
		if p.Max > 0 {
			demand = min(demand, p.Max)
		}
		claims[i] = claim{p.Weight, float64(p.Min), max(float64(demand), p.used/elapsed)}
		inUse += p.used / elapsed
	}
	var deficits, weights float64
	for i, share := range fairShares(claims, inUse) {
		p, limit := s.pools[i], window*max(share, 1)
		p.share, p.deficit, p.used = share, min(max(p.deficit+share*elapsed-p.used, -limit), limit), 0
		if len(p.admitted) > 0 {
			deficits, weights = deficits+p.deficit, weights+p.Weight
		}
	}
	for _, p := range s.pools {
		if p.due, p.taking = 0, 0; len(p.admitted) == 0 {
			p.deficit = 0
			continue
		}
		p.deficit -= deficits * p.Weight / weights // what was owed to a pool that has left is forgiven
		if s.Policy.has(Window) {
			p.due = p.halfShare()
		}
		p.update()
	}
}

// A claim is a pool's claim to a fair share.
type claim struct{ weight, minimum, demand float64 }

// fairShares gives each claim min(demand, max(r*weight, minimum)), with r such
// that the shares come to total. Minimums that exceed it shrink in proportion.
func fairShares(claims []claim, total float64) []float64 {
	shares := make([]float64, len(claims))
	fill := func(r float64) (sum float64) {
		for i, c := range claims {
			shares[i] = min(c.demand, max(r*c.weight, c.minimum))
			sum += shares[i]
		}
		return sum
	}
	if minimums := fill(0); minimums > total {
		for i := range shares {
			shares[i] *= total / minimums
		}
		return shares
	}
	var low, high float64
	for _, c := range claims {
		high = max(high, c.demand/c.weight)
	}
	for range 60 {
		if r := (low + high) / 2; fill(r) < total {
			low = r
		} else {
			high = r
		}
	}
	return shares
}

// wholeShare returns the whole containers in the pool's share.
func (p *pool) wholeShare() int { return int(p.share + 0.05) } // one may have stood empty for a moment

func (p *pool) halfShare() int { return min(int(math.Ceil(p.share/2-0.01)), p.wholeShare()) }

// recentGrants is the window of the published Fair Window Scheduler.
type recentGrants struct {
	pools   []*pool // oldest first
	length  int
	weights float64
}

// resizeWindow follows a change to which pools have jobs, or to their weights.
func (s *Scheduler) resizeWindow() {
	if !s.Policy.has(grantWindow) {
		return
	}
	const rounds = 3
	w, unit := &s.window, 1.0
	w.weights = 0
	for _, p := range s.pools {
		if len(p.admitted) > 0 {
			w.weights, unit = w.weights+p.Weight, min(unit, p.Weight)
		}
	}
	w.length = max(int(math.Round(rounds*w.weights/unit))-1, 0)
	w.trim()
	for _, p := range s.pools {
		p.update()
	}
}

func (w *recentGrants) add(p *pool) {
	p.recent++
	w.pools = append(w.pools, p)
	w.trim()
}

func (w *recentGrants) trim() {
	for ; len(w.pools) > w.length; w.pools = w.pools[1:] {
		w.pools[0].recent--
		w.pools[0].update()
	}
}

func (p *pool) grantRank() float64 {
	w := p.s.window
	return float64(p.recent) - float64(w.length)*p.Weight/max(w.weights, p.Weight)
}
