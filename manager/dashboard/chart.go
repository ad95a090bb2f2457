package dashboard

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/motley/motley/internal/api"
)

// A chart shows some numbers of a trend. Its shapes are drawn in a box of 1000 by 100.
type chart struct {
	Title, Unit string
	Shapes      []shape
	Levels      []tick
	Times       []tick
	Empty       bool
}

// A shape is one number: an area on those before it, or a line.
type shape struct {
	number       string
	Label, Class string
	Line         bool
	Path, Now    string
}

type tick struct{ At, Label string }

func area(number, label, class string) shape {
	return shape{number: number, Label: label, Class: class}
}

func line(number, label, class string) shape {
	return shape{number: number, Label: label, Class: class, Line: true}
}

func loadCharts(t api.Trend) []chart {
	return []chart{
		newChart("CPU", "cores", 1, t, area("own_cores", "Motley", "own"), area("others_cores", "other programs", "others"), line("machine_cores", "all", "limit")),
		newChart("Memory", "GiB", 1<<30, t, area("own_memory_bytes", "Motley", "own"), area("others_memory_bytes", "other programs", "others"), line("machine_memory_bytes", "all", "limit")),
		newChart("Containers", "containers", 1, t, area("running", "running", "own"), line("eac", "EAC", "room")),
	}
}

func newChart(title, unit string, unitSize float64, t api.Trend, shapes ...shape) chart {
	t = cropped(t)
	c := chart{Title: title, Unit: unit, Shapes: shapes, Empty: !slices.ContainsFunc(t.Means, func(means []float32) bool { return means != nil })}
	floor, lows, highs, most := make([]float64, len(t.Means)), [][]float64{}, [][]float64{}, 0.0
	for i, s := range shapes {
		place, high := slices.Index(t.Names, s.number), make([]float64, len(t.Means))
		for step, means := range t.Means {
			if means == nil {
				continue
			}
			value := float64(means[place]) / unitSize
			if high[step] = value; !s.Line {
				high[step] += floor[step]
			}
			if step >= len(t.Means)-2 { // the last may have only just begun
				c.Shapes[i].Now = cores(value)
			}
			most = max(most, high[step])
		}
		if lows, highs = append(lows, floor), append(highs, high); !s.Line {
			floor = high
		}
	}
	step := roundStep(max(most, 1) / 4)
	top := step * math.Ceil(max(most, 1)/step-1e-6)
	for level := 0.0; level < top+step/2; level += step {
		c.Levels = append(c.Levels, tick{percent(top-level, top), humanize.Commaf(math.Round(level*100) / 100)})
	}
	for i := range shapes {
		c.Shapes[i].Path = trace(t.Means, lows[i], highs[i], top, shapes[i].Line)
	}
	for quarter := 4; quarter > 0; quarter-- {
		before := time.Duration(t.Seconds) * time.Second * time.Duration(quarter) / 4
		label := fmt.Sprintf("−%.0f min", before.Minutes())
		if t.Seconds > (2 * time.Hour).Seconds() {
			label = fmt.Sprintf("−%.0f h", before.Hours())
		}
		c.Times = append(c.Times, tick{percent(float64(4-quarter), 4), label})
	}
	c.Times = append(c.Times, tick{"100%", "now"})
	return c
}

// cropped leaves out most of the time before anything was measured, as it is after a start.
func cropped(t api.Trend) api.Trend {
	first := slices.IndexFunc(t.Means, func(means []float32) bool { return means != nil })
	for _, share := range []int{15, 3} { // whose quarters are whole minutes of an hour, and of a day
		if kept := len(t.Means) / share; first >= len(t.Means)-kept {
			t.Means, t.Seconds = t.Means[len(t.Means)-kept:], t.Seconds/float64(share)
			break
		}
	}
	return t
}

// roundStep rounds up to 1, 2 or 5 times a power of ten.
func roundStep(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= least {
			return factor * power
		}
	}
	return 10 * power
}

// trace draws each run of steps that were measured. A mean is level across its step.
func trace(measured [][]float32, low, high []float64, top float64, isLine bool) string {
	var path strings.Builder
	x := func(step int) float64 { return 1000 * float64(step) / float64(len(measured)) }
	y := func(value float64) float64 { return 100 - 100*value/top }
	for start, end := 0, 0; start < len(measured); start = end + 1 {
		for end = start; end < len(measured) && measured[end] != nil; end++ {
			if end == start {
				fmt.Fprintf(&path, "M%.1f %.1f", x(end), y(high[end]))
			}
			fmt.Fprintf(&path, "V%.1fH%.1f", y(high[end]), x(end+1))
		}
		for step := end - 1; step >= start && !isLine; step-- {
			fmt.Fprintf(&path, "V%.1fH%.1f", y(low[step]), x(step))
		}
	}
	return path.String()
}

// spans are the links that choose between the last hour and the last day.
type spans struct {
	Day               bool
	HourLink, DayLink string
}

func (v *visit) spans() spans {
	return spans{v.FormValue("span") == "day", v.with("span", ""), v.with("span", "day")}
}
