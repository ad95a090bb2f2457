package worker

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/task"
	"github.com/motley/motley/wasm"
)

// A host is the task.Host of one attempt. It keeps the board up to date.
type host struct {
	store
	board    *board
	runGuest func(plan.Module, wasm.Guest) error
}

func (h *host) Advance(p input.Position) { h.board.setPosition(p) }

func (h *host) Reduced(fraction float64) { h.board.setFraction(fetching + (1-fetching)*fraction) }

func (h *host) Log(text []byte) { h.board.appendLog(text) }

func (h *host) Report(status string) {
	if h.board.moves.Add(1); status != "" {
		h.board.setStatus(status)
	}
}

func (h *host) RunQuery(run func() error) error {
	defer h.board.enter(inGuest)()
	return run()
}

func (h *host) RunGuest(g task.Guest) error {
	settings := h.req.Task.Settings
	guest := wasm.Guest{
		Args:        append([]string{filepath.Base(g.Module.Name)}, g.Args...),
		TempDir:     h.server.Home,
		TempBytes:   cmp.Or(settings.TempBytes, plan.DefaultTempBytes),
		Env:         g.Env,
		MemoryBytes: settings.MemoryBytes,
		Seed:        g.Seed,
		Collect:     g.Collect,
		Stdin:       h.watch(g.Stdin.Read),
		Stdout:      h.watch(g.Stdout.Write),
		Stderr:      g.Stderr.Write,
		Sleep: func(d time.Duration) {
			defer h.board.enter(guestAsleep)()
			time.Sleep(d)
		},
	}
	if g.Named != nil {
		guest.Mounts = map[string]fs.FS{task.NamedMount: g.Named}
	}
	if settings.FilesDir != "" {
		guest.Files = sideFiles{h.tray}
		if _, err := fs.Stat(guest.Files, "tmp"); err == nil {
			guest.TempDir = "" // which would hide that side file
		}
	}
	return h.runGuest(g.Module, guest)
}

// watch wraps a guest's input or output. Using it is progress, and the time that
// the host takes over it is not the guest's.
func (h *host) watch(transfer wasm.Transfer) wasm.Transfer {
	return func(p []byte) (int, error) {
		defer h.board.enter(inHost)()
		n, err := transfer(p)
		if n > 0 {
			h.board.moves.Add(1)
		}
		return n, err
	}
}
