// Package trend remembers how some numbers have gone over the last hour and the last day,
// in memory that does not grow.
package trend

import "time"

// Points is how many means a span has.
const Points = 240

// The spans.
const (
	Hour = time.Hour //nolint:revive // it is a span, not a unit
	Day  = 24 * time.Hour
)

// A Trend is not safe for concurrent use.
type Trend struct {
	hour, day ring
	Last      time.Time // of the latest sample
}

// A ring has the sums of the samples in each of the last steps.
type ring struct {
	step   time.Duration
	newest int64 // counted in steps since 1970
	counts [Points]uint16
	sums   []float32
}

// New returns a Trend of so many numbers.
func New(width int) *Trend {
	return &Trend{hour: ring{step: Hour / Points, sums: make([]float32, Points*width)}, day: ring{step: Day / Points, sums: make([]float32, Points*width)}}
}

// Add takes a sample of each number.
func (t *Trend) Add(now time.Time, values ...float64) {
	t.Last = now
	for _, r := range []*ring{&t.hour, &t.day} {
		r.advance(now)
		r.counts[r.newest%Points]++
		for i, value := range values {
			r.at(r.newest)[i] += float32(value)
		}
	}
}

func (r *ring) at(step int64) []float32 {
	width := int64(len(r.sums) / Points)
	return r.sums[step%Points*width:][:width]
}

// advance empties the steps up to now. If the clock goes back, samples join the newest.
func (r *ring) advance(now time.Time) {
	current := now.UnixNano() / int64(r.step)
	for r.newest = max(r.newest, current-Points); r.newest < current; {
		r.newest++
		r.counts[r.newest%Points] = 0
		clear(r.at(r.newest))
	}
}

// Means returns those of each step of a span up to now, the oldest first. A step with no sample has none.
func (t *Trend) Means(now time.Time, span time.Duration) [][]float32 {
	r := &t.hour
	if span == Day {
		r = &t.day
	}
	r.advance(now)
	means := make([][]float32, Points)
	for i := range means {
		step := r.newest - Points + 1 + int64(i)
		for _, sum := range r.at(step) {
			if count := r.counts[step%Points]; count > 0 {
				means[i] = append(means[i], sum/float32(count))
			}
		}
	}
	return means
}
