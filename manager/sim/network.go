package sim

import (
	"math"
	"slices"
)

// A link carries data one way. The fetches that cross it share it evenly.
type link struct {
	bytesPerSecond float64
	load           float64 // the sum of each fetch's part that crosses it
}

type source struct {
	machine *machine
	bytes   float64
}

// A fetch reads from all of its sources at once, as fast as its busiest link allows.
type fetch struct {
	done       func()
	parts      []crossing
	left, rate float64 // bytes, and bytes a second
}

type crossing struct {
	*link
	part float64
}

type network struct {
	fetches []*fetch
	updated float64
	timer   timer // for the next fetch to end
}

func newLink(gigabits float64) *link { return &link{bytesPerSecond: gigabits * 1e9 / 8} }

func (s *simulation) startFetch(to *machine, sources []source, done func()) *fetch {
	f := &fetch{done: done}
	for _, from := range sources {
		f.left += from.bytes
	}
	shared := func(l *link, part float64) {
		if i := slices.IndexFunc(f.parts, func(c crossing) bool { return c.link == l }); i >= 0 {
			f.parts[i].part += part
		} else {
			f.parts = append(f.parts, crossing{l, part})
		}
	}
	for _, from := range sources {
		if from.machine.Rack != to.Rack {
			shared(from.machine.rackOut, from.bytes/f.left)
			shared(to.rackIn, from.bytes/f.left)
			s.result.CrossRackBytes += from.bytes
		}
	}
	for _, from := range sources {
		f.parts = append(f.parts, crossing{from.machine.out, from.bytes / f.left})
	}
	f.parts = append(f.parts, crossing{to.in, 1})
	s.network.fetches = append(s.network.fetches, f)
	s.share(f, 1)
	return f
}

func (s *simulation) endFetch(f *fetch) {
	s.network.fetches = slices.DeleteFunc(s.network.fetches, func(other *fetch) bool { return other == f })
	s.share(f, -1)
}

// share puts a fetch on its links or takes it off, and shares them out again.
func (s *simulation) share(changed *fetch, sign float64) {
	for _, c := range changed.parts {
		c.load += sign * c.part
	}
	n, soonest := &s.network, math.Inf(1)
	for _, f := range n.fetches {
		f.left = max(f.left-(s.now-n.updated)*f.rate, 0)
		var busiest float64
		for _, c := range f.parts {
			busiest = max(busiest, c.load/c.bytesPerSecond)
		}
		f.rate, soonest = 1/busiest, min(soonest, f.left*busiest)
	}
	n.updated = s.now
	s.timers.set(&n.timer, s.now+soonest)
}

// finishFetch ends the fetch for which the network's timer was set.
func (s *simulation) finishFetch() {
	first := s.network.fetches[0]
	for _, f := range s.network.fetches {
		if f.left/f.rate < first.left/first.rate {
			first = f
		}
	}
	s.endFetch(first)
	first.done()
}
