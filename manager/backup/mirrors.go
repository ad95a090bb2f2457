package backup

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/retry"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/roster"
)

const (
	copies       = 3
	choicePeriod = time.Second

	// disfavour is how long a node that failed to keep a copy is the last choice.
	disfavour = time.Minute
)

// A mirror is one node's copy.
type mirror struct {
	node   roster.Node
	nearby bool
	stop   context.CancelFunc

	// These are guarded by the Copier's mutex.
	has     extent
	problem error
}

// manage returns the means to ask a node for what it keeps for its managers.
func manage(key auth.Key, epoch int64, id peer.ID, name, address string) peer.Peer {
	// A node without a manager goes by its own clock, which may be a day off.
	pass := auth.Pass{Holder: "manager", Epoch: epoch, Expires: time.Now().Add(24 * time.Hour)}
	return peer.Peer{ID: id, Name: name, Address: address, Ticket: pass.Ticket(key.TicketKey(string(id)), auth.Manage, "")}
}

func (c *Copier) put(ctx context.Context, n roster.Node, path string, body io.Reader, size int64) error {
	answer, err := c.nodes.Do(ctx, manage(c.Key, c.Standing().Epoch, n.ID, n.Name, n.Address), http.MethodPut, path, body, size)
	if err != nil {
		return err
	}
	return answer.Close()
}

// Welcome has a node that has come up keep a copy at once, if too few do.
func (c *Copier) Welcome() {
	c.change(func() { c.vacant = len(c.mirrors) < copies })
}

func (c *Copier) keepMirrors(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for ctx.Err() == nil {
		var members []roster.Node
		if c.MayCopy() {
			members = c.Roster.Members()
		}
		c.change(func() {
			old := c.mirrors
			c.mirrors, c.vacant = c.choose(members), false
			for id, m := range old {
				if c.mirrors[id] != m {
					m.stop()
				}
			}
			for _, m := range c.mirrors {
				if m.stop == nil {
					mirroring, stop := context.WithCancel(ctx)
					m.stop = stop
					running.Go(func() { c.mirror(mirroring, m) })
				}
			}
			if len(old) == 0 && !c.behind.IsZero() {
				c.behind = time.Now() // until now there was no node to lag
			}
		})
		period, cancel := context.WithTimeout(ctx, choicePeriod)
		_ = c.await(period, func() bool { return c.vacant })
		cancel()
	}
}

// choose returns the mirrors to have, keeping those that are as good as any.
func (c *Copier) choose(members []roster.Node) map[peer.ID]*mirror {
	var candidates []*mirror
	nearby := service.OwnAddresses()
	for _, n := range members {
		if m := c.mirrors[n.ID]; n.Up && m != nil && m.node.Since.Equal(n.Since) {
			candidates = append(candidates, m)
		} else if n.Up && n.Report.Self.Protocol >= 2 {
			candidates = append(candidates, &mirror{node: n, nearby: nearby(n.Address)})
		}
	}
	// A node on the manager's machine may share its disk, so it serves only for want of others.
	if slices.ContainsFunc(candidates, func(m *mirror) bool { return !m.nearby }) {
		candidates = slices.DeleteFunc(candidates, func(m *mirror) bool { return m.nearby })
	}
	chosen, racks := map[peer.ID]*mirror{}, map[string]bool{}
	drawbacks := func(m *mirror) (score int) { // the gravest first
		for _, drawback := range []bool{chosen[m.node.ID] != nil, time.Since(c.problems[m.node.ID]) < disfavour, !m.node.Stores, racks[m.node.Rack], m.stop == nil} {
			if score *= 2; drawback {
				score++
			}
		}
		return score
	}
	for range min(copies, len(candidates)) {
		best := slices.MinFunc(candidates, func(a, b *mirror) int { return drawbacks(a) - drawbacks(b) })
		chosen[best.node.ID], racks[best.node.Rack] = best, true
	}
	return chosen
}

// mirror sends a node the backup, and then whatever is added to it.
func (c *Copier) mirror(ctx context.Context, m *mirror) {
	var sent extent
	for ctx.Err() == nil {
		_ = retry.For(ctx, retry.Ever, func() (again bool, err error) { // until ctx ends
			var next extent
			if err := c.await(ctx, func() bool { next = c.current; return next.file != nil && next != sent }); err != nil {
				return false, err
			}
			if next.file != sent.file {
				sent = extent{}
			}
			began, size := time.Now(), next.size-sent.size
			path := fmt.Sprintf("%s?at=%d&mark=%s", wire.CopyPath, sent.size, url.QueryEscape(c.Mark(next.stamp.Position)))
			if err = c.put(ctx, m.node, path, io.NewSectionReader(next.file, sent.size, size), size); err == nil {
				sent = next
			} else {
				sent = extent{} // who knows what it has now
			}
			c.change(func() { c.note(m, next, began, err) })
			return true, err
		})
	}
}

func (c *Copier) note(m *mirror, sent extent, began time.Time, err error) {
	switch {
	case err != nil && sent.file != c.current.file: // it was closed for a new snapshot
	case err != nil:
		m.problem, c.problems[m.node.ID] = err, time.Now()
	case sent.stamp.Position >= c.logged:
		m.has, m.problem, c.behind = sent, nil, time.Time{}
	default:
		if m.has, m.problem = sent, nil; !c.behind.IsZero() && began.After(c.behind) {
			c.behind = began
		}
	}
}

// Copies describes the copies that are being kept, the newest first.
func (c *Copier) Copies() (all []api.Copy) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for _, m := range c.mirrors {
		described := api.Copy{Node: m.node.Name, Time: m.has.stamp.Time.UTC(), Bytes: m.has.size, Nearby: m.nearby}
		if m.has.size > 0 && m.has.stamp.Position >= c.logged {
			described.Time = now.UTC()
		}
		if problem := cmp.Or(c.trouble, m.problem); problem != nil {
			described.Problem = problem.Error()
		}
		all = append(all, described)
	}
	slices.SortFunc(all, func(a, b api.Copy) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.Node, b.Node)) })
	return all
}
