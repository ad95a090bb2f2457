package core

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/sched"
)

// BenchmarkPlacement times all that the core does for a task on a full cluster: its
// result, the placement of the next, and its part of the heartbeats and reviews.
// Tasks take a second, so each node reports once for every task that it runs.
func BenchmarkPlacement(b *testing.B) {
	for _, maps := range []int{100, 1000, 5000} {
		b.Run(fmt.Sprint("waiting=", maps*benchJobs), func(b *testing.B) {
			c := newBusyCluster(maps)
			for b.Loop() {
				c.finishOldest()
			}
			b.ReportMetric(float64(c.placed)/b.Elapsed().Seconds(), "placements/s")
		})
	}
}

const benchNodes, benchContainers, benchJobs, benchPools = 5000, 8, 1000, 20

type busyCluster struct {
	*Core
	random            *rand.Rand
	time              time.Time
	ids               []peer.ID
	started           []Order
	maps              int
	submitted, placed int
	finished          int
}

func newBusyCluster(maps int) *busyCluster {
	c := &busyCluster{Core: New(sched.Default), random: rand.New(rand.NewPCG(1, 1)), time: time.Unix(1, 0), maps: maps}
	for i := range benchNodes {
		c.ids = append(c.ids, peer.ID(fmt.Sprint("node", i)))
		c.step(Described{Node: c.ids[i], Rack: fmt.Sprint(i / 40)})
	}
	for range benchJobs {
		c.submit()
	}
	for _, id := range c.ids {
		c.step(heartbeat(id, benchContainers))
	}
	c.placed = 0
	return c
}

func (c *busyCluster) submit() {
	inputs := make([]sched.Input, c.maps)
	for i := range inputs {
		inputs[i].Bytes = 64 << 20
		for range 3 {
			inputs[i].Holders = append(inputs[i].Holders, sched.Holding{Node: sched.NodeID(c.ids[c.random.IntN(benchNodes)]), Bytes: 64 << 20})
		}
	}
	c.submitted++
	c.step(Submitted{Job: plan.JobID(c.submitted), Plan: mapReduce(c.maps, 10), Pool: fmt.Sprint(c.submitted % benchPools), Inputs: map[plan.StageID][]sched.Input{0: inputs}})
}

func (c *busyCluster) step(e Event) {
	effects := c.Step(c.time, e)
	for _, o := range effects.Orders {
		if o.Start != nil {
			c.started, c.placed = append(c.started, o), c.placed+1
		}
	}
	for range effects.Ended {
		c.submit()
	}
}

func (c *busyCluster) finishOldest() {
	c.time = c.time.Add(time.Second / (benchNodes * benchContainers))
	if c.finished++; c.finished%benchContainers == 0 {
		id := c.ids[c.finished/benchContainers%benchNodes]
		var running []plan.AttemptID
		for _, a := range c.node(id).running {
			running = append(running, a.id)
		}
		c.step(heartbeat(id, benchContainers, running...))
	}
	oldest := c.started[0]
	c.started = c.started[1:]
	result := wire.Result{Attempt: oldest.Start.Task.Attempt, Outcome: wire.Succeeded}
	result.Task.Stats.OutputBytes = 1 << 20
	c.step(Updated{oldest.Node, wire.Update{Result: &result}})
}
