package sched

import (
	"cmp"
	"slices"
)

// LATE speculation: once a job has no task waiting, those with the longest time
// left get a second attempt on a fast node. The first to finish counts.
const (
	// maxBackups is the part of all containers that backups may hold.
	maxBackups = 0.1

	// A backup must be expected to take at most this part of the time that its
	// original has left, and to save at least so many seconds.
	backupMargin, minSaving = 0.6, 1.0

	// minFraction is how much of a task must be done before its pace is believed,
	// unless it is already overdue.
	minFraction = 0.05

	// A task that needs more than this many times the work of its like may be slow
	// through its node's fault, so a backup is expected to need no more.
	maxSkew = 1.5
)

// paced reports whether an attempt's progress says how long it will take. One that
// has been handed all of its input may have any amount of it left to work through.
func (g *Grant) paced() bool {
	overdue := g.stage.samples > 0 && g.workAtFraction > g.stage.estimate(g.Task)
	return g.fraction < 1 && (g.fraction >= minFraction || g.fraction > 0 && overdue)
}

// total estimates all the work of an attempt.
func (g *Grant) total() float64 {
	if !g.paced() {
		return g.size * g.stage.workPerByte()
	}
	return g.workAtFraction / g.fraction
}

// secondsLeft is LATE's (1 - progress) / rate, but at the rate that the node has now.
// An attempt that has stood still for a while is expected to for as long again.
func (g *Grant) secondsLeft() float64 {
	work, n := g.work(), g.node
	return max(g.total()-work, work-g.workAtFraction) / (n.speed.exact * n.share(len(n.grants)))
}

// backupWork estimates the work of running g's task again. It is unknown if no
// task of the stage has shown what to expect.
func (g *Grant) backupWork() (work float64, known bool) {
	if g.stage.samples > 0 {
		return min(max(g.total(), g.work()), maxSkew*g.stage.estimate(g.Task)), true
	}
	return max(g.total(), g.work()), g.paced()
}

func (g *Grant) worthBackup(seconds float64) bool {
	left := g.secondsLeft()
	return seconds <= min(backupMargin*left, left-minSaving)
}

func (s *Scheduler) mayBackUp() bool {
	return s.Policy.has(Backups) && s.open > 1 && float64(s.backups) < max(maxBackups*float64(s.containers), 1)
}

func (j *Job) findStragglers() {
	s := j.pool.s
	if j.stragglers = j.stragglers[:0]; j.Static || j.waiting() > 0 || !s.mayBackUp() {
		return
	}
	for _, g := range j.grants {
		if work, known := g.backupWork(); g.twin == nil && g.stage.ready && known && g.worthBackup(work/s.outlook.rate) {
			j.stragglers = append(j.stragglers, g)
		}
	}
	slices.SortStableFunc(j.stragglers, func(a, b *Grant) int { return cmp.Compare(b.secondsLeft(), a.secondsLeft()) })
}

// backupOffer returns the quickest container for the job's worst straggler, if that
// is quick enough.
func (s *Scheduler) backupOffer(j *Job, among ranking[*node]) (best offer) {
	if len(j.stragglers) == 0 || !s.mayBackUp() {
		return best
	}
	g, tried := j.stragglers[0], 0
	work, _ := g.backupWork()
	for i := 0; i < len(among) && tried < maxCandidates; i++ {
		if n := among[i].item; n != g.node && n.fits(j) {
			tried++
			if o := s.offer(n, g.stage, g.Task, work); best.node == nil || o.fetch+o.run < best.fetch+best.run {
				best = o
			}
		}
	}
	if best.original = g; best.node == nil || !g.worthBackup(best.fetch+best.run) {
		return offer{}
	}
	return best
}
