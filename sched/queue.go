package sched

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
	onlyOn, on    map[*node]*list // tasks with one home, and those with several
	in            map[rack]*list
}

// A list keeps tasks that have left by another list, until they come up.
type list []int32

func (s *Scheduler) newQueue(tasks int, inputs []Input) queue {
	q := queue{
		waiting: make([]bool, tasks), byStorage: s.Policy.has(Storage),
		onlyOn: map[*node]*list{}, on: map[*node]*list{}, in: map[rack]*list{},
	}
	for _, in := range inputs {
		q.inputs, q.allBytes = append(q.inputs, s.locate(in)), q.allBytes+float64(in.Bytes)
	}
	return q
}

func (q *queue) push(task int) {
	q.waiting[task], q.size, q.all = true, q.size+1, append(q.all, int32(task))
	if q.inputs == nil {
		return
	}
	in, byNode := &q.inputs[task], q.on
	q.waitingBytes += in.bytes
	if q.byStorage && len(in.homes()) == 1 {
		byNode = q.onlyOn
	}
	if q.byStorage && in.degraded() {
		q.degraded = append(q.degraded, int32(task))
	}
	file(byNode, in.homes(), task)
	file(q.in, major(in.racks, in.bytes), task)
}

func file[P comparable](lists map[P]*list, under []part[P], task int) {
	for _, p := range under {
		l := lists[p.place]
		if l == nil {
			l = new(list)
			lists[p.place] = l
		}
		*l = append(*l, int32(task))
	}
}

func (q *queue) take(task int) {
	if q.waiting[task], q.size = false, q.size-1; q.inputs != nil {
		q.waitingBytes -= q.inputs[task].bytes
	}
}

// lose notes that the blocks which only n has may have to be rebuilt.
func (q *queue) lose(n *node) {
	if l := q.onlyOn[n]; l != nil {
		q.degraded = append(q.degraded, *l...)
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

// pick returns the task for n, from a queue that is not empty.
//
// A block that must be rebuilt comes first, so that it is not left for the end,
// but only if n is fetching nothing else. A coded block has one home, so it comes
// before replicas, which have others.
func (q *queue) pick(n *node, now float64) int {
	if q.inputs == nil {
		return int(q.first(&q.all, 1)[0])
	}
	for n.linkFree <= now && len(q.first(&q.degraded, 1)) > 0 {
		if task := q.degraded[0]; q.inputs[task].degraded() {
			return int(task)
		}
		q.degraded = q.degraded[1:]
	}
	for _, local := range [...]map[*node]*list{q.onlyOn, q.on} {
		if tasks := q.first(local[n], 1); len(tasks) > 0 {
			return int(tasks[0])
		}
	}
	tasks := q.first(q.in[n.rack], lookahead)
	if len(tasks) == 0 {
		tasks = q.first(&q.all, lookahead)
	}
	return q.leastRead(tasks, n)
}

// leastRead is DB-Fair's choice among remote blocks. It keeps the reads from each
// performance group in the ratio of the groups.
func (q *queue) leastRead(tasks list, n *node) int {
	best, least := tasks[0], never
	for _, task := range tasks {
		if source := q.inputs[task].source(n); q.byStorage && source != nil && source.readLoad() < least {
			best, least = task, source.readLoad()
		}
	}
	return int(best)
}
