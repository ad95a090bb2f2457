package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/manager/sim"
	"github.com/motley/motley/sdk/client"
)

const (
	loadedBlock   = layout.MinCodedSize
	linesPerBlock = 64

	// The neighbour shares this CPU with two of the nodes.
	sharedCPU  = 1
	busyPeriod = 10 * time.Second
)

var loadedNodes = []struct {
	name  string
	cpu   int
	cores float64
}{{"large", 0, 0.6}, {"small", 0, 0.3}, {"large-shared", sharedCPU, 0.6}, {"small-shared", sharedCPU, 0.3}}

// A loadedCluster is real agents under unequal quotas, beside a neighbour.
type loadedCluster struct {
	*rig.Rig
	quotas []*quota
}

// modelOfLoaded describes the same cluster to the simulator.
func modelOfLoaded() sim.Cluster {
	c := sim.Cluster{LinkGigabits: loopbackGigabits, UplinkGigabits: loopbackGigabits, LoadSeconds: busyPeriod.Seconds()}
	for _, n := range loadedNodes {
		m := sim.Machine{Name: n.name, Cores: n.cores, MemoryBytes: 4 << 30, Speed: 1}
		if n.cpu == sharedCPU {
			m.Loads = []float64{1, 0}
		}
		c.Machines = append(c.Machines, m)
	}
	return c
}

const loopbackGigabits = 10

func startLoaded(ctx context.Context, binary, dir, policy string) (*loadedCluster, error) {
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	r, err := rig.Start(ctx, binary, dir, "--scheduler", policy, "--block-size", fmt.Sprint(loadedBlock), "--link-gbps", fmt.Sprint(loopbackGigabits))
	if err != nil {
		return nil, err
	}
	c := &loadedCluster{Rig: r}
	for _, n := range loadedNodes {
		q, err := newQuota(n.name, n.cores)
		if err == nil {
			c.quotas, r.Wrapper = append(c.quotas, q), q.wrapper(n.cpu)
			err = r.Join(ctx, []string{n.name})
		}
		if err != nil {
			return nil, errors.Join(err, c.close(ctx))
		}
	}
	return c, nil
}

func (c *loadedCluster) close(ctx context.Context) error {
	c.Close()
	return errors.Join(os.RemoveAll(c.Dir), rig.Until(context.WithoutCancel(ctx), "the cgroups have gone", func() bool {
		c.quotas = slices.DeleteFunc(c.quotas, (*quota).remove)
		return len(c.quotas) == 0
	}))
}

// burnInput returns so many blocks of lines with different keys.
func burnInput(blocks int) (text []byte) {
	const lineSize = loadedBlock / linesPerBlock
	for line := range blocks * linesPerBlock {
		text = append(fmt.Appendf(text, "%08d", line), bytes.Repeat([]byte(" "), lineSize-9)...)
		text = append(text, '\n')
	}
	return text
}

// prepare stores the module and each job's input, and returns what to submit. Every
// node has compiled the module by then.
func (c *loadedCluster) prepare(ctx context.Context, module string, jobs []sim.Job, stepsPerSecond float64) (specs []client.JobSpec, err error) {
	if _, err := c.Put(ctx, module, "/burn.wasm", client.PutOptions{}); err != nil {
		return nil, err
	}
	burn, local := client.Program{Module: &client.Source{Path: "/burn.wasm"}}, filepath.Join(c.Dir, "input")
	for i, j := range jobs {
		input := fmt.Sprint("/input-", i)
		if err := os.WriteFile(local, burnInput(j.Maps), 0o600); err != nil {
			return nil, err
		}
		if _, err := c.Put(ctx, local, input, client.PutOptions{Policy: j.Storage}); err != nil {
			return nil, err
		}
		steps := func(seconds float64, tasks int) string {
			return strconv.Itoa(int(seconds * stepsPerSecond * float64(tasks) / float64(j.Maps*linesPerBlock)))
		}
		spec := client.JobSpec{Name: j.Name, Map: burn, Inputs: []client.Source{{Path: input}}, Output: fmt.Sprint("/output-", i)}
		spec.SplitSize, spec.Reducers, spec.Args = loadedBlock, j.Reduces, []string{steps(j.MapSeconds, j.Maps), steps(j.ReduceSeconds, j.Reduces)}
		if j.Reduces > 0 {
			spec.Reduce = burn
		}
		specs = append(specs, spec)
	}
	warmUp := client.JobSpec{Map: burn, Output: "/warm", JobOptions: client.JobOptions{Tasks: 100}}
	return specs, rig.Until(ctx, "every node has compiled the module", func() bool {
		compiled, _ := filepath.Glob(filepath.Join(c.Dir, "*", "compiled", "file-*")) // the pattern is valid
		if warmUp.Overwrite = true; len(compiled) < len(loadedNodes) {
			_, _ = c.runJob(ctx, warmUp) // a fault will show in the timed jobs
		}
		return len(compiled) >= len(loadedNodes)
	})
}

func (c *loadedCluster) runJob(ctx context.Context, spec client.JobSpec) (client.Job, error) {
	job, err := c.Submit(ctx, spec)
	if err != nil {
		return job, err
	}
	return c.Wait(ctx, job.ID, nil)
}

// runMix submits each job at its time, while the neighbour comes and goes.
func (c *loadedCluster) runMix(ctx context.Context, jobs []sim.Job, specs []client.JobSpec, other *neighbour) (sim.Result, error) {
	result, start := sim.Result{Jobs: make([]sim.JobResult, len(jobs))}, time.Now()
	serving, stop := context.WithCancel(ctx)
	var service, clients errgroup.Group
	service.Go(func() error { return other.alternate(serving, busyPeriod) })
	for i, j := range jobs {
		clients.Go(func() error {
			sleep(ctx, time.Duration(j.Submit*float64(time.Second)))
			job, err := c.runJob(ctx, specs[i])
			result.Jobs[i] = sim.JobResult{Submit: j.Submit, End: time.Since(start).Seconds()}
			if err == nil && job.Stages[len(job.Stages)-1].EmittedRecords != int64(j.Maps*linesPerBlock) {
				err = fmt.Errorf("job %s gave the wrong number of lines", j.Name)
			}
			return err
		})
	}
	err := clients.Wait()
	stop()
	return result, errors.Join(err, service.Wait())
}

// followStep returns how long a node's EAC takes to fall when the neighbour starts,
// and to come back when it stops, as a user sees it.
func (c *loadedCluster) followStep(ctx context.Context) (fall, rise time.Duration, err error) {
	until := func(eac int) time.Duration {
		start := time.Now()
		err = errors.Join(err, rig.Until(ctx, fmt.Sprint("the EAC is ", eac), func() bool {
			nodes, _ := c.Nodes(ctx) // an error is one more reason to wait
			return slices.ContainsFunc(nodes, func(n client.Node) bool { return n.Name == "large-shared" && n.EAC == eac })
		}))
		return time.Since(start)
	}
	until(1)
	serving, stop := context.WithCancel(ctx)
	var service errgroup.Group
	service.Go(func() error { return (&neighbour{cpu: sharedCPU}).serve(serving, time.Minute) })
	fall = until(0)
	sleep(ctx, 2*time.Second)
	stop()
	rise = until(1)
	return fall, rise, errors.Join(err, service.Wait())
}
