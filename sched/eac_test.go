package sched

import (
	"math/rand/v2"
	"testing"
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
