package sched

import (
	"cmp"
	"slices"
)

// A rank is a place in a ranking: the lowest comes first.
type rank struct {
	tier     int
	key, tie float64
	serial   int64 // unique in the ranking
}

func (r rank) compare(other rank) int {
	switch {
	case r.tier != other.tier:
		return cmp.Compare(r.tier, other.tier)
	case r.key != other.key:
		return cmp.Compare(r.key, other.key)
	case r.tie != other.tie:
		return cmp.Compare(r.tie, other.tie)
	}
	return cmp.Compare(r.serial, other.serial)
}

// A ranking is a sorted list. Unlike a heap it can be read in order, and up to
// many thousands of seats a move costs no more.
type ranking[T any] []*seat[T]

// A seat is an item's place in at most one ranking.
type seat[T any] struct {
	item T
	rank
	in *ranking[T]
}

// take moves the seat to a rank in r.
func (s *seat[T]) take(r *ranking[T], at rank) {
	if s.in != r || s.rank != at {
		s.leave()
		s.in, s.rank = r, at
		*r = slices.Insert(*r, r.search(at), s)
	}
}

func (s *seat[T]) leave() {
	if r := s.in; r != nil {
		i := r.search(s.rank)
		*r, s.in = slices.Delete(*r, i, i+1), nil
	}
}

func (r ranking[T]) search(at rank) int {
	i, _ := slices.BinarySearchFunc(r, at, func(s *seat[T], at rank) int { return s.compare(at) })
	return i
}
