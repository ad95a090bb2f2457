package manager

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/core"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAJobRunsOverNATS(t *testing.T) {
	m, err := Start(slog.New(slog.DiscardHandler))
	must(t, err)
	defer m.Close()
	conn, err := m.Connect()
	must(t, err)
	defer conn.Close()

	const node wire.NodeID = "n"
	p := plan.Job{Settings: plan.Settings{BufferBytes: 1}, Stages: []plan.Stage{{Tasks: 20}}}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if ending := m.Submit(p, nil).Wait(cancelled); !errors.Is(ending.Err, core.ErrCancelled) {
		t.Errorf("with no node, a cancelled job ended with %v", ending.Err)
	}

	_, err = conn.Subscribe(node.Orders(), func(msg *nats.Msg) {
		order, err := wire.Unmarshal[wire.Order](msg.Data)
		if order.Start != nil {
			result := &wire.Result{Attempt: order.Start.Task.Attempt, Outcome: wire.Succeeded}
			err = conn.Publish(node.Updates(), wire.Marshal(wire.Update{Result: result}))
		}
		if err != nil {
			t.Error(err)
		}
	})
	must(t, err)
	must(t, conn.Publish(node.Updates(), []byte("nonsense")))
	must(t, conn.Publish(node.Updates(), wire.Marshal(wire.Update{Report: &wire.Report{Containers: 2, MemoryBytes: wire.Resource[int64]{Free: 100}}})))
	parts := 0
	if ending := m.Submit(p, func(plan.AttemptID) { parts++ }).Wait(t.Context()); ending.Err != nil || len(ending.Parts) != 20 || parts != 20 {
		t.Errorf("ended with %v and %d parts, after telling of %d", ending.Err, len(ending.Parts), parts)
	}
}
