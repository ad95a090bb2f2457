package layout

import (
	"fmt"
	"strings"

	"github.com/motley/motley/erasure"
)

// A Policy says how a file is protected: "replica-N", "rs-K-M" or Default.
type Policy string

// Default is three replicas, or as many as there are nodes.
const Default Policy = "default"

const (
	defaultCopies = 3
	maxWidth      = 32

	// MinCodedSize is the smallest stripe that repays coding.
	MinCodedSize = 256 << 10
)

// A Shape is the pieces that a stripe should have.
type Shape struct {
	erasure.Code
	Copies int `json:"copies" doc:"Of each block"`
}

// Replicas returns the shape of n whole copies.
func Replicas(n int) Shape { return Shape{erasure.Code{Data: 1}, n} }

// Shape returns what p asks of a cluster that has so many storage nodes.
func (p Policy) Shape(nodes int) (Shape, error) {
	if p == Default {
		return Replicas(min(max(nodes, 1), defaultCopies)), nil
	}
	// Comparing with what a shape prints as catches whatever Sscanf lets by.
	s := Replicas(1)
	if strings.HasPrefix(string(p), "rs") {
		_, _ = fmt.Sscanf(string(p), "rs-%d-%d", &s.Data, &s.Parity)
	} else {
		_, _ = fmt.Sscanf(string(p), "replica-%d", &s.Copies)
	}
	if s.String() != string(p) || !s.Valid() {
		return Shape{}, fmt.Errorf("unknown policy %q: use replica-N, rs-K-M or default, with K from 2, M from 1 and at most %d pieces", p, maxWidth)
	}
	return s, nil
}

// Valid reports whether s is the shape of some policy.
func (s Shape) Valid() bool {
	replicated, coded := s.Data == 1 && s.Parity == 0 && s.Copies >= 1, s.Data >= 2 && s.Parity >= 1 && s.Copies == 1
	return (replicated || coded) && max(s.Data, s.Parity, s.Copies) <= maxWidth && s.Width() <= maxWidth
}

func (s Shape) String() string {
	if s.Parity > 0 {
		return fmt.Sprintf("rs-%d-%d", s.Data, s.Parity)
	}
	return fmt.Sprintf("replica-%d", s.Copies)
}

// Width returns the number of pieces, and so of nodes.
func (s Shape) Width() int { return s.Blocks() * s.Copies }

// Tolerance returns how many pieces may be lost.
func (s Shape) Tolerance() int { return s.Width() - s.Data }

// Quorum returns the fewest pieces with which a write is acknowledged.
func (s Shape) Quorum() int { return min(s.Data+1, s.Width()) }

// For returns the shape of a stripe of size bytes. One too small to code is
// replicated, and survives as many losses.
func (s Shape) For(size int64) Shape {
	if size < MinCodedSize {
		return Replicas(s.Tolerance() + 1)
	}
	return s
}
