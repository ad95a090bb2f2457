package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/motley/motley/cmd/internal/rig"
)

// A nemesis makes faults in lanes, one at a time in each. A fault ends only when its
// victim has recovered. So no more agents are ever harmed than the policies tolerate.
type nemesis struct {
	*campaign
	*machines
	left   atomic.Int64
	held   sync.Map // the names of the agents that are being harmed
	leader string   // as the managers' lane last saw
}

func newNemesis(c *campaign, m *machines) *nemesis {
	n := &nemesis{campaign: c, machines: m, leader: rig.Manager}
	n.left.Store(*faultCount)
	return n
}

// A blow is the particulars of one fault.
type blow struct {
	*rand.Rand
	victim string
	length time.Duration
}

type fault struct {
	name   string
	strike func(context.Context, blow) error
}

// errNoChance says that a fault could not be made, and does not count.
var errNoChance = errors.New("nothing to harm")

type lane struct {
	victims     string
	faults      []fault
	short, rest time.Duration // the longest of each
	longEvery   int

	// choose returns a victim, what it is, and how to wait for its recovery.
	choose func(context.Context, *rand.Rand) (victim, role string, awaitRecovery func() error)
}

// A long fault outlasts the 15 s after which a silent node is given up.
const leastShort, leastLong, mostLong = 100 * time.Millisecond, 18 * time.Second, 25 * time.Second

func (n *nemesis) run() {
	common := []fault{
		{"kill -9", n.kill},
		{"pause", n.pause},
		{"full disk", n.fillDisk},
		{"cut off from all", n.cutFrom(slices.Concat(n.machines.names, []string{clients}))},
	}
	onAgents := lane{victims: "agent", short: 3 * time.Second, rest: time.Second, longEvery: 13, choose: n.chooseAgent, faults: slices.Concat(common, []fault{
		{"damaged piece", n.damage},
		{"kill -9 of its workers", n.killWorkers},
		{"cut off from managers", n.cutFrom(n.managers)},
		{"cut off from agents and clients", n.cutFrom(slices.Concat(agents, []string{clients}))},
	})}
	onManagers := lane{victims: "manager", short: 5 * time.Second, rest: 8 * time.Second, longEvery: 9, choose: n.chooseManager, faults: slices.Concat(common, []fault{
		{"cut off from clients", n.cutFrom([]string{clients})},
	})}
	if len(n.managers) > 1 {
		onManagers.faults = append(onManagers.faults, fault{"cut off from managers", n.cutFrom(n.managers)}, fault{"kill -9 with all others", n.killManagers})
	}
	var lanes sync.WaitGroup
	for _, l := range append(slices.Repeat([]lane{onAgents}, tolerance), onManagers) {
		r := n.random()
		lanes.Go(func() { n.runLane(n.t.Context(), l, r) })
	}
	lanes.Wait()
}

// runLane deals faults as from a pack. A short run must have the first kinds, so the pack
// is shuffled only after one pass.
func (n *nemesis) runLane(ctx context.Context, l lane, r *rand.Rand) {
	unwanted := regexp.MustCompile(*without)
	l.faults = slices.DeleteFunc(slices.Clone(l.faults), func(f fault) bool { return unwanted.MatchString(l.victims + ": " + f.name) })
	pack := l.faults
	for i := 1; len(l.faults) > 0 && n.untroubled.Err() == nil && n.left.Add(-1) >= 0; i++ {
		if len(pack) == 0 {
			pack = l.faults
			r.Shuffle(len(pack), reflect.Swapper(pack))
		}
		f, b := pack[0], blow{Rand: rand.New(rand.NewPCG(r.Uint64(), 0)), length: between(r, leastShort, l.short)}
		if pack = pack[1:]; i%l.longEvery == 0 {
			b.length = between(r, leastLong, mostLong)
		}
		time.Sleep(between(r, 0, l.rest))
		n.deal(ctx, l, f, b)
	}
}

func (n *nemesis) deal(ctx context.Context, l lane, f fault, b blow) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	victim, role, awaitRecovery := l.choose(ctx, b.Rand)
	b.victim = victim
	log := n.log.With("fault", f.name, "victim", victim, "role", role)
	if !n.Running(victim) {
		n.expect(fmt.Errorf("%s has stopped by itself: %w", victim, n.Exit(victim)))
		return
	}
	log.Info("begins", "length", b.length)
	started := time.Now()
	err := f.strike(ctx, b)
	if errors.Is(err, errNoChance) {
		n.left.Add(1)
		err = nil
	} else {
		n.count("faults", 1)
		n.count(fmt.Sprintf("faults of %ss: %s", role, f.name), 1)
	}
	if time.Since(started) >= leastLong {
		n.count(fmt.Sprint("faults that lasted at least ", leastLong), 1)
	}
	log.Info("ends")
	if err = errors.Join(err, awaitRecovery()); err != nil {
		n.expect(fmt.Errorf("%s, on %s: %w", f.name, victim, err))
	}
	log.Info("recovered")
}

func (n *nemesis) chooseAgent(ctx context.Context, r *rand.Rand) (victim, role string, awaitRecovery func() error) {
	for taken := true; taken; {
		victim = pick(r, agents)
		_, taken = n.held.LoadOrStore(victim, true)
	}
	return victim, "agent", func() error {
		defer n.held.Delete(victim)
		return n.Await(ctx, "ready", victim)
	}
}

// chooseManager favours the leader.
func (n *nemesis) chooseManager(ctx context.Context, r *rand.Rand) (victim, role string, awaitRecovery func() error) {
	leader, err := n.Leader(ctx)
	n.expect(err)
	if leader = cmp.Or(leader, n.leader); leader != n.leader {
		n.count("changes of leader", 1)
	}
	n.leader, victim = leader, pick(r, append([]string{leader, leader}, n.managers...))
	return victim, map[bool]string{true: "leader", false: "follower"}[victim == leader], func() error {
		err := n.Share(ctx, inputPath, true) // any change would do
		if len(n.managers) > 1 {
			err = cmp.Or(err, n.AwaitManagers(ctx))
		}
		return err
	}
}
