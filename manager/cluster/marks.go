package cluster

import (
	"context"
	"crypto/hmac"
	"fmt"
	"net/url"
	"time"

	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/group"
	"github.com/motley/motley/manager/journal"
)

// A mark says how far the catalog had come, and nodes show their last one when they say hello.
// So a manager learns if its folder is an old copy, or has lost the end of its log, before it
// deletes pieces or replaces the nodes' copies on the strength of it.
const markFormat = "1 %d %s %d" // the version, the era, the term and the position

// Only the nodes with copies have fresh marks. So a term waits for one of those, but not for ever.
const markPatience, deletePatience = 30 * time.Second, 10 * time.Minute

// mayMark reports whether this catalog may replace the marks and copies that nodes have.
func (s *Server) mayMark() bool { return s.vouched.Load() || time.Since(s.started) > markPatience }

// mayDelete also waits for a copy, since a catalog restored from an older one would need those pieces.
func (s *Server) mayDelete(ctx context.Context) bool {
	return (s.vouched.Load() || time.Since(s.started) > deletePatience) && s.copier.Secure(ctx)
}

func (s *Server) mark(at journal.Position) string {
	return s.signMark(s.term.Standing().Era, s.term.ID, at)
}

func (s *Server) signMark(era int64, term string, at journal.Position) string {
	claims := fmt.Sprintf(markFormat, era, term, at)
	return fmt.Sprintf("%s %.16x", claims, s.authority.Secret("mark "+claims))
}

// checkMark stops the manager if a genuine mark is from beyond its catalog.
func (s *Server) checkMark(node, mark string) error {
	mark, _ = url.QueryUnescape(mark) // or else it is none
	var era int64
	var term string
	var at journal.Position
	if _, err := fmt.Sscanf(mark, markFormat, &era, &term, &at); err != nil || !hmac.Equal([]byte(mark), []byte(s.signMark(era, term, at))) {
		return nil //nolint:nilerr // a node without one has nothing to tell
	}
	reached, err := catalog.Get(s.catalog, func(tx *catalog.Tx) (bool, error) { return tx.Reached(term, at), nil })
	switch own := s.term.Standing().Era; {
	case err != nil || era < own || era == own && reached:
		return err
	case era > own:
		s.stop(fmt.Errorf("node %s has served a manager that was restored in the place of this one, which must stay stopped", node))
	default:
		s.stop(fmt.Errorf("node %s has served a newer catalog than the one in %s; %s", node, s.DataDir, group.RestoreAdvice))
	}
	return catalog.ErrClosed
}
