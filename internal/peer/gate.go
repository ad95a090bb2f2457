package peer

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/motley/motley/internal/auth"
)

// A Gate lets through the requests to a data port that have a ticket. The zero
// Gate is shut.
type Gate struct {
	auth.Sessions
	terms atomic.Pointer[Terms]
}

// Terms are what a node's manager has told it about tickets.
type Terms struct {
	Key   []byte
	Epoch int64
	Skew  time.Duration // of the manager's clock, which tickets go by
}

// Open makes g check tickets by t.
func (g *Gate) Open(t Terms) { g.terms.Store(&t) }

// Guard serves the requests that have right over their subject.
func (g *Gate) Guard(right auth.Right, subject func(*http.Request) string, serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		pass, err := g.check(strings.TrimPrefix(r.Header.Get("Authorization"), "Ticket "), right, subject(r))
		ctx, end := g.Begin(r.Context(), pass.Holder)
		defer end()
		if err == nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		// Revocation cuts off a transfer that is under way.
		cut := make(chan struct{})
		stop := context.AfterFunc(ctx, func() {
			defer close(cut)
			control := http.NewResponseController(w)
			_, _ = control.SetReadDeadline(time.Now()), control.SetWriteDeadline(time.Now()) // it may be over
		})
		defer func() {
			if !stop() {
				<-cut
			}
		}()
		serve(w, r)
	}
}

func (g *Gate) check(ticket string, right auth.Right, subject string) (auth.Pass, error) {
	t := g.terms.Load()
	if t == nil {
		return auth.Pass{}, errors.New("the node has not reached its manager yet")
	}
	pass, err := auth.ReadTicket(ticket, t.Key, right, subject)
	switch {
	case err != nil:
		return pass, err
	case pass.Epoch < t.Epoch:
		return pass, errors.New("the ticket is from before the manager's last start")
	case time.Now().Add(t.Skew).After(pass.Expires):
		return pass, errors.New("the ticket has expired")
	}
	return pass, nil
}
