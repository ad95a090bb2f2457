package sched

import "slices"

// lookahead is how many waiting tasks one choice is made among.
const lookahead = 4

// A queue holds the waiting tasks of one stage, by their index. It finds one for a
// node in constant time on average.
type queue struct {
	inputs                 []input // of each task, or nil
	waiting                []bool
	size                   int
	allBytes, waitingBytes float64
	byStorage              bool

	all, degraded list
	on            map[*node]*local
	in            map[rack]*list
}

// local has the tasks for which a node is the only home, and those that have others.
type local struct{ only, shared list }

// A list keeps tasks that have left by another list, until they come up.
type list []int32

func (s *Scheduler) newQueue(tasks int, inputs []Input) queue {
	q := queue{
		waiting: make([]bool, tasks), byStorage: s.Policy.has(Storage),
		on: make(map[*node]*local, min(len(inputs), len(s.nodes))), in: map[rack]*list{},
	}
	q.inputs = slices.Grow(q.inputs, len(inputs))
	for _, in := range inputs {
		q.inputs, q.allBytes = append(q.inputs, s.locate(in)), q.allBytes+float64(in.Bytes)
	}
	return q
}

func (q *queue) push(task int) {
	q.waiting[task], q.size = true, q.size+1
	if q.all.add(task); q.inputs == nil {
		return
	}
	in := &q.inputs[task]
	q.waitingBytes += in.bytes
	if q.byStorage && in.degraded() {
		q.degraded.add(task)
	}
	for _, home := range in.homes {
		if l := entry(q.on, home.place); q.byStorage && len(in.homes) == 1 {
			l.only.add(task)
		} else {
			l.shared.add(task)
		}
	}
	for _, near := range major(in.racks, in.bytes) {
		entry(q.in, near.place).add(task)
	}
}

func (l *list) add(task int) { *l = append(*l, int32(task)) }

func entry[K comparable, V any](m map[K]*V, key K) *V {
	v := m[key]
	if v == nil {
		v = new(V)
		m[key] = v
	}
	return v
}

func (q *queue) take(task int) {
	if q.waiting[task], q.size = false, q.size-1; q.inputs != nil {
		q.waitingBytes -= q.inputs[task].bytes
	}
}

// lose notes that the blocks which only n has may have to be rebuilt.
func (q *queue) lose(n *node) {
	if l := q.on[n]; l != nil {
		q.degraded = append(q.degraded, l.only...)
	}
}

// first returns up to n waiting tasks from the start of l, which may be nil.
func (q *queue) first(l *list, n int) list {
	if l == nil {
		return nil
	}
	found, next := (*l)[:0], 0
	for ; next < len(*l) && len(found) < n; next++ {
		if task := (*l)[next]; q.waiting[task] {
			found = append(found, task)
		}
	}
	*l = (*l)[next-len(found):]
	return (*l)[:copy(*l, found)]
}

// pick returns the tasks that suit n best, from a queue that is not empty. There is
// more than one only if n holds none.
//
// A block that must be rebuilt comes first, so that it is not left for the end,
// but only if n is fetching nothing else. A coded block has one home, so it comes
// before replicas, which have others.
func (q *queue) pick(n *node, now float64, most int) list {
	if q.inputs == nil {
		return q.first(&q.all, 1)
	}
	for n.linkFree <= now && len(q.first(&q.degraded, 1)) > 0 {
		if q.inputs[q.degraded[0]].degraded() {
			return q.degraded[:1]
		}
		q.degraded = q.degraded[1:]
	}
	if held := q.on[n]; held != nil {
		for _, l := range [...]*list{&held.only, &held.shared} {
			if tasks := q.first(l, 1); len(tasks) > 0 {
				return tasks
			}
		}
	}
	if tasks := q.first(q.in[n.rack], most); len(tasks) > 0 {
		return tasks
	}
	return q.first(&q.all, most)
}

// leastRead is DB-Fair's choice among remote blocks. It keeps the reads from each
// performance group in the ratio of the groups.
func (q *queue) leastRead(tasks list, n *node) int {
	best, least := tasks[0], never
	for _, task := range tasks {
		if source := q.inputs[task].source(n); source != nil && source.readLoad() < least {
			best, least = task, source.readLoad()
		}
	}
	return int(best)
}
