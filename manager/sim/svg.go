package sim

import (
	_ "embed"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"strings"
	"text/template"
	"time"
)

//go:embed timeline.svg.tmpl
var timelineText string

var timelineTemplate = template.Must(template.New("timeline").Funcs(template.FuncMap{"xml": escapeXML}).Parse(timelineText))

func escapeXML(text string) (string, error) {
	var escaped strings.Builder
	err := xml.EscapeText(&escaped, []byte(text))
	return escaped.String(), err
}

// The layout of a timeline, in pixels.
const (
	left, plotWidth = 190.0, 900.0
	top, gap        = 70.0, 44.0
	panelHeight     = 520.0
	labelHeight     = 11.0 // of a row, below which it has no label
	columns         = 450
)

type timeline struct {
	Title                  string
	Height, JobsTop, Floor float64
	Ticks                  []label
	Labels                 []label
	Nodes                  []nodeRow
	Jobs                   []jobRow
}

type label struct {
	X, Y float64
	Text string
}

type nodeRow struct{ Running, Wasted, Free string }

type jobRow struct{ Title, Waiting, Maps, Reduces string }

// WriteSVG draws the timeline of a trial that kept one, up to the time end: each
// node's tasks against its free cores, and then each job.
func (r Result) WriteSVG(w io.Writer, policy string, end float64) error {
	summary := Summarize(r)
	t := timeline{Title: fmt.Sprintf("%s, seed %d: mean job time %.0f s, makespan %.0f s, work bound %.0f s", policy, r.Seed, summary.Mean, summary.Makespan, r.Bound)}
	t.JobsTop = r.drawNodes(&t, end) + gap
	t.Floor = r.drawJobs(&t, end)
	t.Height = t.Floor + gap
	step := time.Second
	for _, factor := range []time.Duration{2, 5, 3, 2, 2, 5, 3, 2, 3, 2, 4, 7, 4, 4} {
		if end/step.Seconds() > 12 {
			step *= factor
		}
	}
	for at := time.Duration(0); at.Seconds() <= end; at += step {
		text := strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(at.String())
		t.Ticks = append(t.Ticks, label{X: math.Round(left + at.Seconds()/end*plotWidth), Text: text})
	}
	return timelineTemplate.Execute(w, t)
}

func (r Result) drawNodes(t *timeline, end float64) (bottom float64) {
	machines, width := r.Cluster.Machines, end/columns
	running, wasted := make([][columns]float64, len(machines)), make([][columns]float64, len(machines))
	for _, s := range r.spans {
		for c := int(s.start / width); c < columns && float64(c)*width < s.end; c++ {
			part := (min(s.end, float64(c+1)*width) - max(s.start, float64(c)*width)) / width
			running[s.machine][c] += part
			wasted[s.machine][c] += part * float64(count(s.wasted))
		}
	}
	height := min(panelHeight/float64(len(machines)), 40)
	for i, m := range machines {
		base := top + float64(i+1)*height
		curve := func(value func(column int) float64) string {
			var path strings.Builder
			fmt.Fprintf(&path, "M%g %.1f", left, base)
			for c := range columns {
				fmt.Fprintf(&path, "V%.1fh%g", base-value(c)/math.Ceil(m.Cores)*height*0.9, plotWidth/columns)
			}
			return fmt.Sprintf("%sV%.1f", &path, base)
		}
		t.Nodes = append(t.Nodes, nodeRow{
			Running: curve(func(c int) float64 { return running[i][c] }),
			Wasted:  curve(func(c int) float64 { return wasted[i][c] }),
			Free:    curve(func(c int) float64 { return r.meanFreeCores(i, float64(c)*width, width) }),
		})
		if height >= labelHeight {
			t.Labels = append(t.Labels, label{Y: math.Round(base - height/2), Text: fmt.Sprintf("%.18s, %g×%g", m.Name, m.Cores, m.Speed)})
		}
	}
	return top + float64(len(machines))*height
}

func (r Result) meanFreeCores(machine int, from, seconds float64) (mean float64) {
	samples := math.Ceil(seconds / r.Cluster.LoadSeconds)
	for i := range int(samples) {
		mean += r.Cluster.freeCores(r.Seed, machine, from+(float64(i)+0.5)*seconds/samples) / samples
	}
	return mean
}

func (r Result) drawJobs(t *timeline, end float64) (bottom float64) {
	height := min(panelHeight/float64(len(r.Jobs)), 16)
	for i, j := range r.Jobs {
		y := t.JobsTop + float64(i)*height
		bar := func(from, to float64) string {
			width := (to - from) / end * plotWidth
			return fmt.Sprintf("M%.2f %.2fh%.2fv%.2fh%.2fz", left+from/end*plotWidth, y, width, max(height*0.8, 1), -width)
		}
		title := fmt.Sprintf("%s, in pool %s: %.1f s", j.Name, j.Pool, j.End-j.Submit)
		t.Jobs = append(t.Jobs, jobRow{title, bar(j.Submit, j.Start), bar(j.Start, j.MapsEnd), bar(j.MapsEnd, j.End)})
		if height >= labelHeight {
			t.Labels = append(t.Labels, label{Y: math.Round(y + height*0.4), Text: fmt.Sprintf("%.26s", j.Name)})
		}
	}
	return t.JobsTop + float64(len(r.Jobs))*height
}
