package manager

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/bus"
	"github.com/motley/motley/manager/core"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAJobRunsOverNATS(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	b, err := bus.Start(log)
	must(t, err)
	defer b.Close()
	m, err := Start(b, Config{Log: log})
	must(t, err)
	defer m.Close()
	conn, err := b.Connect()
	must(t, err)
	defer conn.Close()

	const node peer.ID = "n"
	p := plan.Job{Settings: plan.Settings{BufferBytes: 1}, Stages: []plan.Stage{{Tasks: 20}}}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if ending := m.Submit(core.Submitted{Job: 1, Plan: p}, nil).Wait(cancelled); !errors.Is(ending.Err, core.ErrCancelled) {
		t.Errorf("with no node, a cancelled job ended with %v", ending.Err)
	}

	_, err = conn.Subscribe(wire.Orders.Of(node), func(msg *nats.Msg) {
		order, err := wire.Unmarshal[wire.Order](msg.Data)
		if order.Start != nil {
			result := &wire.Result{Attempt: order.Start.Task.Attempt, Outcome: wire.Succeeded}
			err = conn.Publish(wire.Updates.Of(node), wire.Marshal(wire.Update{Result: result}))
		}
		if err != nil {
			t.Error(err)
		}
	})
	must(t, err)
	must(t, conn.Publish(wire.Updates.Of(node), []byte("nonsense")))
	must(t, conn.Publish(wire.Updates.Of(node), wire.Marshal(wire.Update{Report: &wire.Report{Containers: 2, MemoryBytes: wire.Resource[int64]{Free: 100}}})))
	parts := 0
	count := func(records []core.Record) {
		for _, r := range records {
			if r.Outcome == wire.Succeeded {
				parts++
			}
		}
	}
	if ending := m.Submit(core.Submitted{Job: 2, Plan: p}, count).Wait(t.Context()); ending.Err != nil || len(ending.Results) != 20 || parts != 20 {
		t.Errorf("ended with %v and %d parts, after telling of %d", ending.Err, len(ending.Results), parts)
	}
}
