package sched

import (
	"cmp"
	"slices"
)

// Static dispatch: a ready stage's waiting tasks are dealt ahead to the nodes, and each
// runs only on its own. Dealing is the one step that looks at every task.

// A deal has the waiting tasks of one stage of a static job.
type deal struct {
	undealt list
	hands   map[*node]list // none is empty
}

// dealAll deals what has come to wait since the last decision.
func (s *Scheduler) dealAll() {
	for _, j := range s.static {
		for _, st := range j.stages {
			if st.ready && len(st.undealt) > 0 && j.TaskMemory <= s.memory.roomiest {
				st.dealOut()
			}
		}
	}
}

// recall takes back the tasks that would wait for ever on any of these nodes.
func (s *Scheduler) recall(nodes ...*node) {
	for _, j := range s.static {
		for _, st := range j.stages {
			for _, n := range nodes {
				if hand := st.hands[n]; hand != nil && !n.couldRun(j) {
					st.undealt = append(st.undealt, hand...)
					delete(st.hands, n)
				}
			}
		}
	}
}

// couldRun reports whether n would start a task of j, if it ran no others. A node with
// no CPU to spare does so only while no other has any.
func (n *node) couldRun(j *Job) bool {
	return n.open() && j.TaskMemory <= n.headroom.MemoryBytes &&
		(n.headroom.Containers > 0 || j.pool.s.saturatedFor(j.TaskMemory))
}

// dealOut deals all the undealt tasks, unless no node could run one.
func (st *Stage) dealOut() {
	b := st.newBatch()
	if len(b.quotas) == 0 {
		return
	}
	if st.hands == nil {
		st.hands = map[*node]list{}
	}
	tasks := st.undealt
	st.undealt = nil
	slices.SortStableFunc(tasks, func(a, b int32) int {
		return cmp.Compare(st.input(int(b)).stake(), st.input(int(a)).stake())
	})
	// No task takes second best until all have had their chance of the best.
	for _, choose := range [...]func(*input) *quota{b.bestHolder, b.anyHolder, b.anyNode} {
		left := tasks[:0]
		for _, task := range tasks {
			if q := choose(st.input(int(task))); q != nil {
				b.spend(q)
				st.hands[q.node] = append(st.hands[q.node], task)
			} else {
				left = append(left, task)
			}
		}
		tasks = left
	}
}

// stake is how many more bytes a task must fetch if it misses its largest holder.
func (in *input) stake() float64 {
	switch len(in.nodes) {
	case 0:
		return 0
	case 1:
		return in.nodes[0].bytes
	}
	return in.nodes[0].bytes - in.nodes[1].bytes
}

// A batch divides some tasks among nodes in proportion to their EAC. Each gets its
// exact part rounded down or up, and the tasks' inputs decide which.
type batch struct {
	quotas   []*quota // the least busy node first
	quotaOf  map[*node]*quota
	leftOver int // by rounding down
}

// A quota is what a node has yet to get of a batch.
type quota struct {
	node       *node
	eac        int
	whole      int
	mayRoundUp bool
}

func (st *Stage) newBatch() *batch {
	j, tasks, total := st.job, len(st.undealt), 0
	b := &batch{quotaOf: map[*node]*quota{}, leftOver: tasks}
	for _, n := range j.pool.s.nodes {
		if n.couldRun(j) {
			q := &quota{node: n, eac: max(n.headroom.EAC(j.TaskMemory), 1)}
			b.quotas, b.quotaOf[n], total = append(b.quotas, q), q, total+q.eac
		}
	}
	for _, q := range b.quotas {
		q.whole, q.mayRoundUp = tasks*q.eac/total, tasks*q.eac%total > 0
		b.leftOver -= q.whole
	}
	// Otherwise tasks that come back one at a time would all go to the first node.
	waves := func(q *quota) float64 {
		return float64(len(q.node.grants)+len(st.hands[q.node])+q.whole+1) / float64(q.eac)
	}
	slices.SortStableFunc(b.quotas, func(a, b *quota) int { return cmp.Compare(waves(a), waves(b)) })
	return b
}

func (b *batch) hasRoom(q *quota) bool {
	return q != nil && (q.whole > 0 || q.mayRoundUp && b.leftOver > 0)
}

func (b *batch) spend(q *quota) {
	if q.whole > 0 {
		q.whole--
	} else {
		q.mayRoundUp, b.leftOver = false, b.leftOver-1
	}
}

// holder returns the node with room that holds most of an input, and how much that is.
// Of equals it takes the one with most room, which leaves other tasks their choice.
func (b *batch) holder(in *input) (best *quota, bytes float64) {
	for _, held := range in.nodes {
		if q := b.quotaOf[held.place]; b.hasRoom(q) && (best == nil || held.bytes == bytes && q.whole > best.whole) {
			best, bytes = q, held.bytes
		}
	}
	return best, bytes
}

func (b *batch) bestHolder(in *input) *quota {
	if q, bytes := b.holder(in); q != nil && bytes == in.nodes[0].bytes {
		return q
	}
	return nil
}

func (b *batch) anyHolder(in *input) *quota {
	q, _ := b.holder(in)
	return q
}

// anyNode never fails, since the quotas have room for the whole batch.
func (b *batch) anyNode(*input) *quota {
	for !b.hasRoom(b.quotas[0]) {
		b.quotas = b.quotas[1:]
	}
	return b.quotas[0]
}

// dealtOffer returns the next task of the first node that has one. Any ready stage will
// do, so that a slow node holds up only its own.
func (s *Scheduler) dealtOffer(j *Job, among ranking[*node]) offer {
	for _, seat := range among {
		for _, st := range j.stages {
			if n := seat.item; st.ready && st.hands[n] != nil && n.fits(j) {
				task := int(st.hands[n][0])
				return s.offer(n, st, task, st.estimate(task))
			}
		}
	}
	return offer{}
}

// play takes the task that dealtOffer offered out of n's hand.
func (d *deal) play(n *node) {
	if d.hands[n] = d.hands[n][1:]; len(d.hands[n]) == 0 {
		delete(d.hands, n)
	}
}

// dealtTo counts the tasks of j that wait only for room on n.
func (j *Job) dealtTo(n *node) (tasks int) {
	for _, st := range j.stages {
		if st.ready {
			tasks += len(st.hands[n])
		}
	}
	return tasks
}

func (j *Job) dealtToAny(among ranking[*node]) bool {
	return slices.ContainsFunc(among, func(n *seat[*node]) bool { return j.dealtTo(n.item) > 0 })
}

// demand is how many more containers j could use if other jobs left. A static job is
// owed nothing for the tasks that wait behind its own.
func (j *Job) demand() (containers int) {
	if !j.Static {
		return j.waiting()
	}
	for _, n := range j.pool.s.nodes {
		containers += j.demandOn(n)
	}
	return containers
}

func (j *Job) demandOn(n *node) int {
	return min(j.dealtTo(n), max(n.headroom.EAC(j.TaskMemory)-n.grantsOf(j), 0))
}

// needsMoreOf reports whether j has a use for another container on n, besides those
// that the victims will leave.
func (j *Job) needsMoreOf(n *node, victims []*Grant) bool {
	if !j.Static {
		return true
	}
	needed := j.demandOn(n)
	for _, g := range victims {
		if g.node == n {
			needed--
		}
	}
	return needed > 0
}
