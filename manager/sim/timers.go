package sim

import "container/heap"

// A timer does something at a time, which may be infinite.
type timer struct {
	at    float64
	fire  func()
	index int
}

// timers is a heap, with the earliest first.
type timers []*timer

func (h *timers) add(t *timer, at float64, fire func()) {
	t.at, t.fire = at, fire
	heap.Push(h, t)
}

func (h *timers) set(t *timer, at float64) {
	t.at = at
	heap.Fix(h, t.index)
}

func (h timers) Len() int           { return len(h) }
func (h timers) Less(i, j int) bool { return h[i].at < h[j].at }

func (h timers) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *timers) Push(t any) {
	t.(*timer).index = len(*h)
	*h = append(*h, t.(*timer))
}

func (h *timers) Pop() any { panic("timers are set again, never removed") }
