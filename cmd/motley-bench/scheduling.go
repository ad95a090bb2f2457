package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/motley/motley/manager/sim"
	"github.com/motley/motley/sched"
)

// The paper's mix is scaled down to about a minute. Jobs come about as fast, for the
// cluster's size, as they do there at a gap of 25 seconds.
const fewerTasks, shorterTasks, mixGap = 18, 130, 1.6

var loadedPolicies = []string{
	"fair", "fifo", sched.DefaultPolicy,
	"db-fair,no-eac", "db-fair,no-finish-order", "db-fair,no-speeds", "db-fair,no-backups",
}

func scaledMix() sim.Workload {
	kinds := sim.PaperKinds()
	for i := range kinds {
		k := &kinds[i]
		// A multiple of three fills the stripes of rs-3-1.
		k.Maps, k.Reduces = (k.Maps+3*fewerTasks/2)/(3*fewerTasks)*3, (k.Reduces+fewerTasks-1)/fewerTasks
		k.MapSeconds, k.ReduceSeconds, k.BlockBytes, k.ShuffleBytes = k.MapSeconds/shorterTasks, k.ReduceSeconds/shorterTasks, loadedBlock, 0
	}
	return sim.Mix(kinds, mixGap, "replica-3", "rs-3-1")
}

type schedulingBench struct {
	*bench
	binary, module string
	stepsPerSecond float64

	slowestFall, slowestRise time.Duration
}

// A policyRecord is how one policy has done so far.
type policyRecord struct {
	real, predicted []sim.Result
	alone, beside   neighbour
}

// compareSchedulers takes the policies in turn for each round, so that a change in
// the machine's pace falls on all alike.
func (b *bench) compareSchedulers(ctx context.Context) (err error) {
	s := schedulingBench{bench: b}
	if s.binary, s.module, err = b.build(ctx, "cmd/motley-bench/burn"); err != nil {
		return err
	}
	if err := s.calibrate(ctx); err != nil {
		return err
	}
	records := make([]policyRecord, len(b.policies))
	for round := range b.rounds {
		for i, policy := range b.policies {
			if err := s.round(ctx, policy, b.seed+uint64(round), &records[i]); err != nil {
				return fmt.Errorf("%s: %w", policy, err)
			}
		}
	}
	fmt.Fprintln(b.out, "\n| Policy | Mean job | Against the first | Each round | Slowest job | Makespan | Simulated mean job | Its error | Neighbour's throughput |\n|---|---|---|---|---|---|---|---|---|")
	for i, r := range records {
		got, predicted, first := sim.Summarize(r.real...), sim.Summarize(r.predicted...), sim.Summarize(records[0].real...)
		var rounds []float64
		for _, one := range r.real {
			rounds = append(rounds, sim.Summarize(one).Mean)
		}
		fmt.Fprintf(b.out, "| %s | %.1f s | %+.0f%% | %.1f | %.0f s | %.0f s | %.1f s | %+.0f%% | %.0f%% |\n", b.policies[i], got.Mean, 100*(got.Mean/first.Mean-1),
			rounds, got.Slowest, got.Makespan, predicted.Mean, 100*(predicted.Mean/got.Mean-1), 100*r.beside.throughput()/r.alone.throughput())
	}
	_, err = fmt.Fprintf(b.out, "\nEAC followed each load step within %.2f s down and %.2f s up.\n", s.slowestFall.Seconds(), s.slowestRise.Seconds())
	return err
}

// calibrate finds how many of burn's steps a core takes in a second.
func (s *schedulingBench) calibrate(ctx context.Context) error {
	const steps = 5_000_000
	input := filepath.Join(s.dir, "burn-input")
	err := os.WriteFile(input, burnInput(1), 0o600)
	var took [3]time.Duration // the first run compiles
	for i, arg := range []int{0, 0, steps} {
		start := time.Now()
		err = errors.Join(err, runQuietly(exec.CommandContext(ctx, s.binary, "run", "--local", "--map", s.module, "-i", input, "--", fmt.Sprint(arg))))
		took[i] = time.Since(start)
	}
	s.stepsPerSecond = steps * linesPerBlock / (took[2] - took[1]).Seconds()
	return err
}

func (s *schedulingBench) round(ctx context.Context, name string, seed uint64, record *policyRecord) (err error) {
	trial := sim.Trial{Cluster: modelOfLoaded(), Workload: scaledMix(), Seed: seed}
	if trial.Policy, err = sched.ParsePolicy(name); err != nil {
		return err
	}
	predicted, err := trial.Run(ctx)
	if err != nil {
		return err
	}
	c, err := startLoaded(ctx, s.binary, filepath.Join(s.dir, "loaded"), name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.close(ctx)) }()
	jobs := trial.Workload(seed)
	specs, err := c.prepare(ctx, s.module, jobs, s.stepsPerSecond)
	if err != nil {
		return err
	}
	record.alone.cpu, record.beside.cpu = sharedCPU, sharedCPU
	fall, rise, err := c.followStep(ctx)
	s.slowestFall, s.slowestRise = max(s.slowestFall, fall), max(s.slowestRise, rise)
	if err := errors.Join(err, record.alone.serve(ctx, 3*time.Second)); err != nil {
		return err
	}
	got, err := c.runMix(ctx, jobs, specs, &record.beside)
	record.real, record.predicted = append(record.real, got), append(record.predicted, predicted)
	return err
}
