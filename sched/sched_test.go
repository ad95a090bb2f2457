package sched

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

const gib = 1 << 30

func load(cores float64, memoryBytes int64) Load {
	machine := Capacity{8, 16 * gib}
	return Load{Machine: machine, Offered: machine, Others: Capacity{cores, memoryBytes}}
}

func settle(g *Gauge, l Load) (steps int, h Headroom) {
	for i := range 50 {
		if next := g.Observe(l); next.Containers != h.Containers {
			steps, h = i, next
		}
	}
	return steps, g.Observe(l)
}

func TestEACYieldsQuicklyAndReturnsSlowly(t *testing.T) {
	var g Gauge
	if h := g.Observe(load(0, 0)); h.EAC(gib) != 8 || h.EAC(5*gib) != 3 {
		t.Errorf("an idle machine has %+v", h)
	}
	fall, busy := settle(&g, load(6, 0))
	rise, idle := settle(&g, load(0, 0))
	if busy.Containers != 2 || idle.Containers != 8 || fall >= rise {
		t.Errorf("fell to %d in %d steps, rose to %d in %d", busy.Containers, fall, idle.Containers, rise)
	}
	if h := g.Observe(load(0, 15*gib)); h.EAC(gib) != 1 {
		t.Errorf("memory that is gone still counts: %+v", h)
	}
}

func TestEACIsSteadyUnderNoise(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for others := 0.1; others < 8; others += 0.05 {
		var g Gauge
		changes, last := 0, g.Observe(load(others, 0)).Containers
		for range 200 {
			if now := g.Observe(load(others+r.Float64()*0.14-0.07, 0)).Containers; now != last {
				changes, last = changes+1, now
			}
		}
		if changes > 1 {
			t.Errorf("with %.2f cores busy, the EAC changed %d times", others, changes)
		}
	}
}

func grants(s *Scheduler[string, string], now time.Time) string {
	var all []string
	for g, ok := s.Next(now); ok; g, ok = s.Next(now) {
		all = append(all, g.Job()+"@"+g.Node())
	}
	return strings.Join(all, " ")
}

func room(containers int, gibs int64) Headroom {
	return Headroom{Capacity: Capacity{float64(containers), gibs * gib}, Containers: containers}
}

func fullQueue(tasks int, homes [][]string) *Queue[string] {
	q := NewQueue(tasks, homes)
	for task := range tasks {
		q.Push(task)
	}
	return q
}

func TestAJobWaitsAWhileForItsInputsNode(t *testing.T) {
	var s Scheduler[string, string]
	s.SetNode("0", room(1, 9))
	s.SetNode("1", room(1, 9))
	s.SetNode("2", room(1, 9))
	s.AddJob("a", gib)
	s.SetQueue("a", fullQueue(3, [][]string{{"gone"}, {"1"}, {"1"}}))
	start := time.Unix(1, 0)
	if got := grants(&s, start) + "|" + grants(&s, start.Add(time.Second)) + "|" + grants(&s, start.Add(localityDelay)); got != "a@1 a@0||a@2" {
		t.Errorf("got %q", got)
	}
}

func TestPlacement(t *testing.T) {
	for name, c := range map[string]struct {
		nodes   []Headroom
		waiting []int
		want    string
		why     Reason
	}{
		"in proportion to EAC": {[]Headroom{room(2, 9), room(4, 9)}, []int{3}, "a@1 a@0 a@1", ""},
		"jobs share equally":   {[]Headroom{room(4, 9)}, []int{9, 9}, "a@0 b@0 a@0 b@0", NoContainer},
		"memory limits":        {[]Headroom{room(4, 2)}, []int{9}, "a@0 a@0", NoMemory},
		"no free core":         {[]Headroom{room(0, 9), room(0, 9)}, []int{9}, "a@0", NoContainer},
		"no node":              {nil, []int{9}, "", NoNodes},
	} {
		var s Scheduler[string, string]
		for i, h := range c.nodes {
			s.SetNode("01"[i:i+1], h)
		}
		for i, n := range c.waiting {
			s.AddJob("ab"[i:i+1], gib)
			s.SetQueue("ab"[i:i+1], fullQueue(n, nil))
		}
		if got := grants(&s, time.Time{}); got != c.want || s.Why("a") != c.why {
			t.Errorf("%s: granted %q, then %q; want %q, then %q", name, got, s.Why("a"), c.want, c.why)
		}
	}
}
