package sched

// A Queue holds the waiting tasks of one stage, by their index. It finds the
// oldest, or the oldest that is local to a node, in constant time on average.
type Queue[N comparable] struct {
	homes   [][]N // the nodes that hold each task's input; may be nil
	waiting []bool
	size    int

	// These keep tasks that have left by the other list, until they come up.
	all   []int
	local map[N][]int
}

// NewQueue returns an empty queue for so many tasks.
func NewQueue[N comparable](tasks int, homes [][]N) *Queue[N] {
	return &Queue[N]{homes: homes, waiting: make([]bool, tasks), local: map[N][]int{}}
}

// Len returns the number of waiting tasks.
func (q *Queue[N]) Len() int { return q.size }

// Homes returns the nodes that hold a task's input.
func (q *Queue[N]) Homes(task int) []N {
	if q.homes == nil {
		return nil
	}
	return q.homes[task]
}

// Push adds a task that is not waiting.
func (q *Queue[N]) Push(task int) {
	q.waiting[task], q.size, q.all = true, q.size+1, append(q.all, task)
	for _, home := range q.Homes(task) {
		q.local[home] = append(q.local[home], task)
	}
}

func (q *Queue[N]) take(task int) { q.waiting[task], q.size = false, q.size-1 }

func (q *Queue[N]) trim(tasks []int) []int {
	for len(tasks) > 0 && !q.waiting[tasks[0]] {
		tasks = tasks[1:]
	}
	return tasks
}

// first is for a queue that is not empty.
func (q *Queue[N]) first() int {
	q.all = q.trim(q.all)
	return q.all[0]
}

func (q *Queue[N]) firstOn(node N) (task int, ok bool) {
	tasks := q.trim(q.local[node])
	if len(tasks) == 0 {
		delete(q.local, node)
		return 0, false
	}
	q.local[node] = tasks
	return tasks[0], true
}
