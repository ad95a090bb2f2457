package roster

import (
	"time"

	"github.com/motley/motley/dfs/placement"
	"github.com/motley/motley/internal/api"
)

// storageAge is how far the nodes' space may lag behind their reports. Every stripe that
// is placed needs the whole list, and reports come too often to make it anew for each.
const storageAge = 100 * time.Millisecond

// storage is the members as placement sees them.
type storage struct {
	nodes               []placement.Node
	holders, registered int
	made                time.Time
}

func (r *Roster) currentStorage() storage {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.storage.made) < storageAge {
		return r.storage
	}
	s := storage{nodes: make([]placement.Node, 0, len(r.members)), made: time.Now()}
	for _, n := range r.members {
		p := placement.Node{
			ID: n.ID, Rack: n.Rack, Speed: n.Cores * n.Speed, UsedBytes: n.Report.Space.UsedBytes, FreeBytes: n.Report.Space.FreeBytes,
			Leaving: n.Mode == api.Draining || !n.Stores,
		}
		if n.Up {
			p.Presence = placement.Up
		} else if s.made.Sub(n.Since) < r.grace {
			p.Presence = placement.Away
		}
		if s.nodes = append(s.nodes, p); !p.Leaving {
			s.holders++
		}
		if n.Stores {
			s.registered++
		}
	}
	r.storage = s
	return s
}

// Storage returns the members as placement sees them, in a list that must not be
// changed, and how many of them are meant to hold pieces.
func (r *Roster) Storage() (nodes []placement.Node, holders int) {
	s := r.currentStorage()
	return s.nodes, s.holders
}

// Registered returns how many members store pieces. It counts those that are being
// drained, or else draining one of three nodes would just drop its copies.
func (r *Roster) Registered() int { return r.currentStorage().registered }
