// Package sim runs a workload on a cluster that does not exist. It stands in for
// the nodes, the network and the clock; the job core, the scheduler, the EAC gauge
// and the placement of blocks are the real ones.
//
// The core hears only what real nodes would tell it, so it never knows in advance
// how long a task is. A seed decides everything, and gives each policy the same
// jobs and the same outside load.
package sim

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/motley/motley/dfs/placement"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/sched"
)

const (
	// reportPeriod is longer than a real node's, which saves time and is no help to the scheduler.
	reportPeriod = 1.0

	maxSeconds = 2 * maxTraceSeconds
)

var epoch = time.Unix(0, 0)

// A Trial is one run.
type Trial struct {
	Cluster  Cluster
	Workload Workload
	Policy   sched.Policy
	Seed     uint64
	Timeline bool // keep every attempt
	Gather   bool // move together the blocks of tables that are read together
}

type simulation struct {
	cluster Cluster
	seed    uint64
	core    *core.Core
	result  Result

	machines    []*machine
	machineByID map[peer.ID]*machine
	network     network
	placer      placement.Placer
	storage     []placement.Node
	warehouse   warehouse

	jobs             []*job
	submitted, ended int

	now                      float64
	timers                   timers
	arrival, heartbeat, wake timer
	err                      error
}

// Run runs the trial to its end.
func (t Trial) Run(ctx context.Context) (Result, error) {
	s := &simulation{
		cluster: t.Cluster, seed: t.Seed, jobs: t.Cluster.newJobs(t.Seed, t.Workload(t.Seed)), machineByID: map[peer.ID]*machine{},
		core:      core.New(sched.Config{Policy: t.Policy, Links: sched.Gigabits(t.Cluster.LinkGigabits)}),
		warehouse: warehouse{tables: map[int]table{}},
	}
	s.result = newResult(t, s.jobs)
	if s.result.Bound > maxSeconds {
		return Result{}, fmt.Errorf("the cluster would need over %d days for this work, which is too long to simulate", maxSeconds/86400)
	}
	s.timers.add(&s.wake, math.Inf(1), func() { s.step(core.Woken{}) })
	s.timers.add(&s.network.timer, math.Inf(1), s.finishFetch)
	s.timers.add(&s.heartbeat, 0, s.beat)
	s.timers.add(&s.arrival, s.jobs[0].Submit, s.arrive)
	s.build()
	s.beat()
	for events := 0; s.ended < len(s.jobs) && s.err == nil; events++ {
		s.now = s.timers[0].at
		if s.timers[0].fire(); events%1024 == 0 && s.err == nil {
			s.err = ctx.Err()
		}
	}
	return s.result, s.err
}

func (s *simulation) build() {
	firstInRack := map[string]*machine{}
	for i, given := range s.cluster.Machines {
		m := &machine{Machine: given, id: peer.ID(fmt.Sprint(i)), index: i, freeCores: s.cluster.freeCores(s.seed, i, 0)}
		m.in, m.out = newLink(s.cluster.LinkGigabits), newLink(s.cluster.LinkGigabits)
		if first := firstInRack[m.Rack]; first != nil {
			m.rackIn, m.rackOut = first.rackIn, first.rackOut
		} else {
			m.rackIn, m.rackOut, firstInRack[m.Rack] = newLink(s.cluster.UplinkGigabits), newLink(s.cluster.UplinkGigabits), m
		}
		s.machines, s.machineByID[m.id], s.storage = append(s.machines, m), m, append(s.storage, m.forPlacement())
		s.timers.add(&m.timer, math.Inf(1), func() { s.finishOne(m) })
		s.step(core.Described{Node: m.id, Rack: m.Rack})
	}
	for _, p := range s.cluster.Pools {
		s.step(core.PoolSet{Name: p.Name, Settings: p.PoolSettings})
	}
}

func (s *simulation) arrive() {
	s.err = s.submit(s.jobs[s.submitted])
	next := math.Inf(1)
	if s.submitted++; s.submitted < len(s.jobs) {
		next = s.jobs[s.submitted].Submit
	}
	s.timers.set(&s.arrival, next)
}

// beat has every node report. It skips most of a time with no jobs.
func (s *simulation) beat() {
	const warmUp = 5 * reportPeriod
	for _, m := range s.machines {
		if !m.Down {
			s.report(m)
		}
	}
	next := s.now + reportPeriod
	if s.ended == s.submitted {
		next = max(next, math.Floor(s.arrival.at)-warmUp)
		s.timers.set(&s.wake, next+reportPeriod)
	}
	s.timers.set(&s.heartbeat, next)
}

func (s *simulation) tell(m *machine, u wire.Update) { s.step(core.Updated{Node: m.id, Update: u}) }

func (s *simulation) step(e core.Event) {
	effects := s.core.Step(s.clock(), e)
	s.timers.set(&s.wake, max(seconds(effects.Wake), s.now+1e-6))
	for _, o := range effects.Orders {
		if m := s.machineByID[o.Node]; o.Start != nil {
			s.start(m, o.Start.Task.Attempt)
		} else if o.Kill != nil {
			s.kill(m, *o.Kill)
		}
	}
	for _, r := range effects.Records {
		s.result.add(r, s.jobs[r.Attempt.Job], s.machineByID[r.Node].index)
	}
	for _, ending := range effects.Ended {
		if s.ended++; ending.Err != nil {
			s.err = ending.Err
		}
		s.result.Jobs[ending.Job].End = s.now
		if s.result.Gather {
			s.remember(s.jobs[ending.Job])
			s.gather()
		}
		s.jobs[ending.Job].tables, s.jobs[ending.Job].outputs = nil, nil
	}
}

func (s *simulation) clock() time.Time { return epoch.Add(time.Duration(math.Ceil(s.now * 1e9))) }

func seconds(t time.Time) float64 { return t.Sub(epoch).Seconds() }
