package placement

import (
	"math"
	"time"
)

// A StripeID names a stripe until its file is written anew.
type StripeID int64

// A Read is how much is read of one data block.
type Read struct {
	Stripe StripeID
	Block  int
	Bytes  int64
}

// A Group is blocks that a task has read together.
type Group struct {
	Reads []Read
	Runs  float64 // the jobs that did so, each counting for less as it ages
}

const (
	// HalfLife is the time after which a job counts for half a run.
	HalfLife = 14 * 24 * time.Hour

	// Recurring is the fewest runs that make a pattern: two within a half-life.
	Recurring = 1.5

	// MaxHistory is the most reads that are kept, and so planned for.
	MaxHistory = 200_000
)

// A Heat is a decaying count of runs. It is the Unix millisecond at which the count
// is one, so it needs no upkeep, and heats compare as their counts do. The zero Heat
// is no runs.
type Heat int64

// HeatOf returns the heat that stands for so many runs now.
func HeatOf(runs float64, now time.Time) Heat {
	return Heat(now.UnixMilli() + int64(math.Log2(runs)*float64(HalfLife.Milliseconds())))
}

// Runs returns what is left of the count.
func (h Heat) Runs(now time.Time) float64 {
	if h == 0 {
		return 0
	}
	return math.Exp2(float64(int64(h)-now.UnixMilli()) / float64(HalfLife.Milliseconds()))
}

// Add returns the heat after one more run.
func (h Heat) Add(now time.Time) Heat { return HeatOf(h.Runs(now)+1, now) }
