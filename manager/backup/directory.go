package backup

import (
	"bytes"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/wire"
)

const (
	tellPeriod, retellPeriod = 500 * time.Millisecond, 10 * time.Second
	tellAtOnce               = 32
)

func (c *Copier) directory() wire.Directory {
	s := c.Standing()
	d := wire.Directory{Era: s.Era, Epoch: s.Epoch, Restored: s.Unconfirmed, Managers: s.Addresses()}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.mirrors {
		if m.has.size > 0 {
			d.Copies = append(d.Copies, m.node.Address)
		}
	}
	slices.Sort(d.Copies)
	return d
}

// keepNodesTold gives every node the directory. Those that are down get it too, since
// they may be looking for a manager that has moved.
func (c *Copier) keepNodesTold(ctx context.Context) {
	type telling struct {
		directory string // that the node has
		next      time.Time
	}
	var calls errgroup.Group
	calls.SetLimit(tellAtOnce)
	defer calls.Wait() //nolint:errcheck // no call returns an error
	told := map[peer.ID]telling{}
	service.Every(ctx, tellPeriod, func() {
		directory := wire.Marshal(c.directory())
		for _, n := range c.Roster.Members() {
			c.mu.Lock()
			last := told[n.ID]
			due := last.directory != string(directory) && (time.Now().After(last.next) || n.Up && n.Since.Add(retellPeriod).After(last.next)) &&
				(!n.Up || n.Report.Self.Protocol >= 2)
			if due {
				told[n.ID] = telling{next: time.Now().Add(retellPeriod)}
			}
			c.mu.Unlock()
			if due {
				calls.Go(func() error {
					if c.put(ctx, n, wire.DirectoryPath, bytes.NewReader(directory), int64(len(directory))) == nil {
						c.change(func() { told[n.ID] = telling{directory: string(directory)} })
					}
					return nil
				})
			}
		}
	})
}
