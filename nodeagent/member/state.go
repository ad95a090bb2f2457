package member

import (
	"sync"

	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/durable"
	"github.com/motley/motley/internal/wire"
)

// state is what a node remembers, besides its key.
type state struct {
	Cluster  auth.Cluster `json:"cluster"`
	Managers []string     `json:"managers"`
	Listen   string       `json:"listen"`
	Name     string       `json:"name"`
	Rack     string       `json:"rack"`
	Disks    []string     `json:"disks"`

	Address   string         `json:"address"` // of its data port, as the managers have it
	TicketKey []byte         `json:"ticket_key"`
	Directory wire.Directory `json:"directory"`
}

// A stateFile is safe for concurrent use.
type stateFile struct {
	path  string
	mu    sync.Mutex
	state state
}

func (f *stateFile) load(path string) (err error) {
	f.path = path
	f.state, err = durable.Load[state](path)
	return err
}

func (f *stateFile) get() state {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.state
}

func (f *stateFile) save(change func(*state)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.state)
	return durable.Save(f.path, f.state)
}
