package core

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/task"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/sched"
)

func mapReduce(maps, reducers int) plan.Job {
	return plan.Job{Settings: plan.Settings{BufferBytes: 1}, Stages: []plan.Stage{
		{Tasks: maps, Work: plan.Work{Kind: plan.Map, Partitions: reducers}},
		{Tasks: reducers, Work: plan.Work{Kind: plan.Reduce}, Inputs: []plan.Input{{Edge: plan.Partitioned}}},
	}}
}

func heartbeat(node peer.ID, containers int, running ...plan.AttemptID) Event {
	report := &wire.Report{Containers: containers, MemoryBytes: wire.Resource[int64]{Free: 1 << 30}}
	for _, id := range running {
		report.Running = append(report.Running, wire.Progress{Attempt: id})
	}
	return Updated{node, wire.Update{Report: report}}
}

func keeping(heartbeat Event, jobs ...plan.JobID) Event {
	heartbeat.(Updated).Update.Report.Jobs = jobs
	return heartbeat
}

func parseID(text string) (id plan.AttemptID) {
	if _, err := fmt.Sscanf(text, "%d.%d.%d.%d", &id.Job, &id.Stage, &id.Index, &id.Number); err != nil {
		panic(err)
	}
	return id
}

func ended(attempt string, r wire.Result) Event {
	r.Attempt = parseID(attempt)
	return Updated{"n", wire.Update{Result: &r}}
}

func done(attempt string, digest uint64) Event {
	return ended(attempt, wire.Result{Outcome: wire.Succeeded, Task: task.Result{Digest: digest}})
}

func missed(attempt, missing string) Event {
	return ended(attempt, wire.Result{Outcome: wire.InputLost, Missing: parseID(missing)})
}

func describe(e Effects) string {
	var all []string
	for _, o := range e.Orders {
		if o.Start != nil {
			all = append(all, "start "+o.Start.Task.Attempt.String())
		} else if o.Kill != nil {
			all = append(all, "kill "+o.Kill.String())
		}
	}
	for _, ending := range e.Ended {
		all = append(all, fmt.Sprint("end ", ending.Parts(), " ", ending.Err))
	}
	return strings.Join(all, ", ")
}

type step struct {
	event Event
	want  string
}

// An attempt's name reads job.stage.task.number.
func TestTranscripts(t *testing.T) {
	mapOutputLost := []step{
		{heartbeat("n", 1), ""},
		{Submitted{Job: 1, Plan: mapReduce(1, 2)}, "start 1.0.0.1"},
		{done("1.0.0.1", 7), "start 1.1.0.1"},
		{done("1.1.0.1", 0), "start 1.1.1.1"},
		{missed("1.1.1.1", "1.0.0.1"), "start 1.1.1.2"},
		{missed("1.1.1.2", "1.0.0.1"), "start 1.0.0.2"},
	}
	resumed := Submitted{Job: 1, Plan: mapReduce(2, 1), Generation: 1, History: []Record{
		{Node: "n", Result: wire.Result{Attempt: parseID("1.0.0.1"), Outcome: wire.Succeeded}},
		{Node: "n", Result: wire.Result{Attempt: parseID("1.0.1.1"), Outcome: wire.Succeeded}},
	}}
	for name, steps := range map[string][]step{
		"a rerun map that repeats itself": append(slices.Clone(mapOutputLost),
			step{done("1.0.0.2", 7), "start 1.1.1.3"},
			step{done("1.1.1.3", 0), "end [1.1.0.1 1.1.1.3] <nil>"}),
		"a rerun map that differs": append(slices.Clone(mapOutputLost),
			step{done("1.0.0.2", 8), "start 1.1.1.3"},
			step{done("1.1.1.3", 0), "start 1.1.0.2"},
			step{done("1.1.0.2", 0), "end [1.1.0.2 1.1.1.3] <nil>"}),
		"a node comes back from a restart with its outputs": {
			{resumed, ""},
			{keeping(heartbeat("n", 2), 1), "start 1.1.0.1000001"},
		},
		"or without them": {
			{resumed, ""},
			{heartbeat("n", 2), "start 1.0.0.1000001, start 1.0.1.1000001"},
		},
		"late and repeated results": {
			{Submitted{Job: 1, Plan: mapReduce(1, 1)}, ""},
			{heartbeat("n", 1), "start 1.0.0.1"},
			{ended("1.0.0.1", wire.Result{Outcome: wire.Lost}), "start 1.0.0.2"},
			{heartbeat("n", 1, parseID("1.0.0.1")), "kill 1.0.0.1"},
			{done("1.0.0.1", 0), ""},
			{done("1.0.0.2", 0), "start 1.1.0.1"},
			{done("1.0.0.2", 0), ""},
			{done("1.1.0.1", 0), "end [1.1.0.1] <nil>"},
		},
		"a failure frees the node for another job": {
			{heartbeat("n", 2), ""},
			{Submitted{Job: 1, Plan: mapReduce(3, 1)}, "start 1.0.0.1, start 1.0.1.1"},
			{Submitted{Job: 2, Plan: mapReduce(1, 1)}, ""},
			{ended("1.0.0.1", wire.Result{Outcome: wire.Failed, Cause: "trap"}), "kill 1.0.1.1, start 2.0.0.1, end [] trap"},
			{Cancelled{2}, "kill 2.0.0.1, end [] the job was cancelled"},
		},
	} {
		c := New(sched.Default)
		for i, s := range steps {
			if got := describe(c.Step(time.Unix(1, 0), s.event)); got != s.want {
				t.Fatalf("%s, step %d: got %q, want %q", name, i, got, s.want)
			}
		}
	}
}

func TestOurOwnStallCondemnsNoNode(t *testing.T) {
	c := New(sched.Default)
	c.Step(time.Unix(1, 0), heartbeat("n", 1))
	c.Step(time.Unix(1, 0), Submitted{Job: 1, Plan: mapReduce(1, 1)})
	if got := describe(c.Step(time.Unix(3600, 0), Woken{})); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestEndlessLossesEndTheJob(t *testing.T) {
	c := New(sched.Default)
	c.Step(time.Unix(1, 0), heartbeat("n", 1))
	last := c.Step(time.Unix(1, 0), Submitted{Job: 1, Plan: mapReduce(1, 1)})
	for n := 1; n <= maxLosses; n++ {
		last = c.Step(time.Unix(1, 0), ended(fmt.Sprint("1.0.0.", n), wire.Result{Outcome: wire.Lost, Cause: "killed"}))
	}
	if got := describe(last); got != "end [] killed (the task was lost 10 times)" {
		t.Errorf("got %q", got)
	}
}

// A timedStep wants all that has happened since the step before.
type timedStep struct {
	second int
	event  Event
	want   string
}

func from(node peer.ID, e Event) Event { return Updated{node, e.(Updated).Update} }

func TestBackupsAndPreemption(t *testing.T) {
	backedUp := []timedStep{
		{0, heartbeat("n", 1), ""},
		{0, heartbeat("stuck", 1), ""},
		{0, Submitted{Job: 1, Plan: mapReduce(2, 1)}, "start 1.0.0.1, start 1.0.1.1"},
		{2, done("1.0.0.1", 0), ""},
		{7, Woken{}, "start 1.0.1.2"},
	}
	for name, steps := range map[string][]timedStep{
		"the backup wins": append(slices.Clone(backedUp),
			timedStep{7, done("1.0.1.2", 1), "kill 1.0.1.1, start 1.1.0.1"},
			timedStep{7, from("stuck", done("1.0.1.1", 2)), ""}),
		"the original wins": append(slices.Clone(backedUp),
			timedStep{7, from("stuck", done("1.0.1.1", 2)), "kill 1.0.1.2, start 1.1.0.1"},
			timedStep{7, done("1.0.1.2", 1), ""}),
		"the original is lost": append(slices.Clone(backedUp),
			timedStep{7, Left{"stuck"}, "kill 1.0.1.1"},
			timedStep{7, done("1.0.1.2", 1), "start 1.1.0.1"}),
		"a preempted task runs again": {
			{0, heartbeat("n", 1), ""},
			{0, PoolSet{"urgent", sched.PoolSettings{Weight: 1, Min: 1}}, ""},
			{0, Submitted{Job: 1, Plan: mapReduce(1, 1)}, "start 1.0.0.1"},
			{1, Submitted{Job: 2, Plan: mapReduce(1, 1), Pool: "urgent"}, ""},
			{8, Woken{}, "kill 1.0.0.1, start 2.0.0.1"},
			{8, done("1.0.0.1", 0), ""},
			{8, Cancelled{2}, "kill 2.0.0.1, start 1.0.0.2, end [] the job was cancelled"},
		},
	} {
		c, second := New(sched.Default), 0
		for i, s := range steps {
			var all Effects
			step := func(e Event) {
				effects := c.Step(time.Unix(int64(1+second), 0), e)
				all.Orders, all.Ended = append(all.Orders, effects.Orders...), append(all.Ended, effects.Ended...)
			}
			for second < s.second {
				second++
				step(Woken{})
			}
			if step(s.event); describe(all) != s.want {
				t.Fatalf("%s, step %d: got %q, want %q", name, i, describe(all), s.want)
			}
		}
	}
}
