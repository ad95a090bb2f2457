package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/motley/motley/internal/peer"
)

// headStart is how long an address has to itself before the next is tried too. A
// manager that is paused or cut off neither answers nor refuses.
const headStart = 500 * time.Millisecond

// An UnreachableError reports that no address had a manager that leads, so nothing was done.
type UnreachableError struct {
	Causes []error
	Excuse string // of a manager that answered
}

func (e *UnreachableError) Error() string {
	return cmp.Or(e.Excuse, fmt.Sprint("cannot reach the manager at ", errors.Join(e.Causes...)))
}

// An addressBook has the managers' addresses, in the order in which to try them.
type addressBook struct {
	mu        sync.Mutex
	addresses []string
}

func (b *addressBook) all() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.addresses)
}

// prefer puts some addresses first, and shun puts them last. Both add those that are new.
func (b *addressBook) prefer(addresses ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.addresses = slices.Concat(addresses, without(b.addresses, addresses))
}

func (b *addressBook) shun(addresses ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.addresses = slices.Concat(without(b.addresses, addresses), addresses)
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(a string) bool { return slices.Contains(some, a) })
}

// Dial connects to the first address that has a manager.
func (c *Conn) Dial(ctx context.Context, protocol string) (net.Conn, error) {
	conn, _, err := c.dial(ctx, protocol)
	return conn, err
}

func (c *Conn) dial(ctx context.Context, protocols ...string) (_ net.Conn, address string, _ error) {
	type outcome struct {
		address string
		conn    net.Conn
		err     error
	}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: peer.DialTimeout, KeepAlive: 5 * time.Second}, Config: c.tls.Clone()}
	dialer.Config.NextProtos = protocols
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes, unreachable := make(chan outcome), new(UnreachableError)
	try := func(address string) {
		conn, err := dialer.DialContext(ctx, "tcp", address)
		select {
		case outcomes <- outcome{address, conn, err}:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close() // another was quicker
			}
		}
	}
	for addresses, tried := c.book.all(), 0; len(unreachable.Causes) < len(addresses); {
		if tried < len(addresses) {
			go try(addresses[tried])
			tried++
		}
		select {
		case o := <-outcomes:
			if o.err == nil {
				c.book.prefer(o.address)
				return o.conn, o.address, nil
			}
			unreachable.Causes = append(unreachable.Causes, fmt.Errorf("%s: %w", o.address, peer.Cause(o.err)))
		case <-time.After(headStart):
		case <-ctx.Done():
			return nil, "", ctx.Err()
		}
	}
	return nil, "", unreachable
}
