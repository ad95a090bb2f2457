package nodeagent

import (
	"log/slog"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/wire"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Running tasks is tested through the motley command.
func TestAnAgentReportsItsRoomAndKeepsWithinIt(t *testing.T) {
	bus := must(server.NewServer(&server.Options{DontListen: true, NoSigs: true}))
	bus.Start()
	defer bus.Shutdown()
	manager := must(nats.Connect("", nats.InProcessServer(bus)))
	defer manager.Close()
	updates := must(manager.SubscribeSync(wire.Updates.OfAll()))
	must(0, manager.Flush())
	next := func() wire.Update {
		return must(wire.Unmarshal[wire.Update](must(updates.NextMsgWithContext(t.Context())).Data))
	}

	config := Config{ID: "n", Offered: must(Detect(t.Context())), ScratchDir: t.TempDir(), Log: slog.New(slog.DiscardHandler)}
	defer must(Start(t.Context(), must(nats.Connect("", nats.InProcessServer(bus))), config)).Close()
	for range 2 {
		r := next().Report
		if memory := r.MemoryBytes; memory.Others <= 0 || memory.Free <= 0 || memory.Free >= memory.Offered || float64(r.Containers) > r.Cores.Offered {
			t.Errorf("reported %+v", r)
		}
	}

	must(0, manager.Publish(wire.Orders.Of(config.ID), wire.Marshal(wire.Order{Start: &wire.Assignment{MemoryBytes: config.Offered.MemoryBytes}})))
	update := next()
	for update.Result == nil {
		update = next()
	}
	if update.Result.Outcome != wire.Declined {
		t.Errorf("a task that needs all memory was %s", update.Result.Outcome)
	}
}
