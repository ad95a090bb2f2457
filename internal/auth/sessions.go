package auth

import (
	"context"
	"errors"
	"sync"
	"time"
)

// ErrRevoked ends the work of a credential that has been revoked.
var ErrRevoked = errors.New("the credential has been revoked")

// Sessions ends what a credential is doing when it is revoked. The zero value
// has none.
type Sessions struct {
	mu      sync.Mutex
	open    map[*session]bool
	revoked map[string]time.Time
}

type session struct {
	holder string
	cancel context.CancelCauseFunc
}

// Begin returns a context that ends if holder is revoked, or has recently been.
func (s *Sessions) Begin(ctx context.Context, holder string) (_ context.Context, end func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	this := &session{holder, cancel}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, revoked := s.revoked[holder]; revoked {
		cancel(ErrRevoked)
	}
	if s.open == nil {
		s.open = map[*session]bool{}
	}
	s.open[this] = true
	return ctx, func() {
		cancel(nil)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.open, this)
	}
}

// Revoke ends the sessions of holder, and refuses new ones for as long as it may
// still have a ticket.
func (s *Sessions) Revoke(holder string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.revoked == nil {
		s.revoked = map[string]time.Time{}
	}
	s.revoked[holder] = time.Now()
	for open := range s.open {
		if open.holder == holder {
			open.cancel(ErrRevoked)
		}
	}
}

// Revoked returns the holders that may still have a ticket.
func (s *Sessions) Revoked() (holders []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for holder, at := range s.revoked {
		if time.Since(at) > TicketLifetime {
			delete(s.revoked, holder)
		} else {
			holders = append(holders, holder)
		}
	}
	return holders
}
