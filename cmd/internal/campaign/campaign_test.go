package campaign

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/motley/motley/cmd/internal/nstest"
	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/sdk/client"
)

var (
	seed         = flag.Uint64("seed", 1, "seed of the faults and the workload")
	faultCount   = flag.Int64("faults", 20, "how many faults to make")
	managerCount = flag.Int("managers", 3, "how many managers to run: 1 or 3")
	without      = flag.String("without", "^$", "leave out the faults that match a regular expression, such as 'manager: full'")
)

// Each of policies survives the loss of tolerance nodes, and leaves one of agents free for repair.
var (
	policies = []client.Policy{"replica-3", "rs-3-2", "rs-2-2"}
	agents   = []string{"a", "b", "c", "d", "e", "f"}
)

const tolerance = 2

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A campaign is a cluster, and the record of what has been done to it.
type campaign struct {
	*rig.Rig
	*ledger
	t        *testing.T
	managers []string
	streams  uint64
}

// buildMotley uses the race detector if this test does.
func buildMotley(t *testing.T) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "motley")
	info, _ := debug.ReadBuildInfo()
	race := fmt.Sprint("-race=", slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
	if output, err := exec.CommandContext(t.Context(), "go", "build", race, "-buildvcs=false", "-o", binary, "../../motley").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return binary
}

// start sets times so short that repair, scrubbing and deletion all happen among the faults.
func start(t *testing.T, binary string, managers []string) *campaign {
	t.Helper()
	c := &campaign{t: t, managers: managers, ledger: newLedger(t)}
	c.Rig = must(rig.Start(t.Context(), binary, t.ArtifactDir(), "--block-size", fmt.Sprint(layout.MinCodedSize), "--repair-after", "2s", "--trash", "1m"))
	t.Cleanup(c.Close)
	if len(managers) > 1 {
		must(0, c.AddManagers(t.Context(), managers[1:]...))
	}
	must(0, c.Join(t.Context(), agents, "--cpus", "2", "--dedicated", "--reserve", "1", "--scrub-period", "1m"))
	return c
}

// random returns the next of the seed's streams.
func (c *campaign) random() *rand.Rand {
	c.streams++
	return rand.New(rand.NewPCG(*seed, c.streams))
}

func (c *campaign) newClient() *client.Client {
	cl := must(client.New(c.Token))
	c.t.Cleanup(cl.Close)
	must(cl.WhoAmI(c.t.Context())) // from now on it knows all the managers, and waits for them
	return cl
}

func pick[T any](r *rand.Rand, choices []T) T { return choices[r.IntN(len(choices))] }

func between(r *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(r.Int64N(int64(most-least)))
}

// A workload is clients that each take a step now and then.
type workload struct {
	pace  time.Duration
	steps []func(context.Context)

	// audit checks what is left, once the cluster is well again.
	audit func(context.Context)
}

// during runs some workloads for as long as harm takes, and then audits them. It stops
// at the first problem.
func (c *campaign) during(harm func(), workloads ...workload) {
	ctx := c.untroubled
	harming, stop := context.WithCancel(ctx)
	var clients sync.WaitGroup
	for _, w := range workloads {
		for _, step := range w.steps {
			clients.Go(func() {
				step(ctx)
				service.Every(harming, w.pace, func() { step(ctx) })
			})
		}
	}
	harm()
	stop()
	clients.Wait()
	if ctx.Err() == nil {
		c.expect(c.awaitHealth(ctx))
	}
	if ctx.Err() != nil {
		return
	}
	for _, w := range workloads {
		w.audit(c.t.Context())
	}
}

func (c *campaign) awaitHealth(ctx context.Context) error {
	var last string
	err := rig.Until(ctx, "every piece of every file is sound", func() bool {
		for h, err := range c.Check(ctx, "/", true) {
			if last = fmt.Sprintf("%+v, %v", h, err); h.State != "healthy" {
				return false
			}
		}
		return true
	})
	if err != nil {
		return fmt.Errorf("%w: %s", err, last)
	}
	return nil
}

var crashed = regexp.MustCompile(`(?m)^(panic: |fatal error: |WARNING: DATA RACE).*(\n.*){0,20}`)

func TestCampaign(t *testing.T) {
	if !nstest.Enter(t) {
		return
	}
	managers := []string{rig.Manager, "second", "third"}[:*managerCount]
	m := newMachines(t, buildMotley(t), slices.Concat(managers, agents))
	c := start(t, m.launcher, managers)
	started := time.Now()
	c.during(newNemesis(c, m).run, c.names(), c.files(), c.jobs())

	for _, name := range m.names {
		if trace := crashed.Find(must(os.ReadFile(filepath.Join(c.Dir, name+".log")))); trace != nil || !c.Running(name) {
			c.expect(fmt.Errorf("%s has stopped or crashed: %s", name, trace))
		}
	}
	c.expectProgress()
	t.Logf("seed %d, %d managers, %s\n%s", *seed, len(managers), time.Since(started).Round(time.Second), c.summary())
	for _, problem := range c.problems {
		t.Error(problem)
	}
	if t.Failed() {
		for _, name := range m.names {
			_ = errors.Join(c.Signal(name, syscall.SIGQUIT), c.Exit(name)) // which puts its goroutines in its log
		}
	}
}
