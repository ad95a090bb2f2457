package flow

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/motley/motley/internal/api"
)

//go:embed picture.svg
var pictureText string

var picture = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(pictureText)) })

// The layout of a picture, in pixels.
const boxWidth, boxHeight, columnWidth, rowHeight, margin = 230, 74, 270, 116, 24

type box struct {
	X, Y         int
	Name, State  string
	Runs, Remark string
	Title        string

	row, column int
}

type arrow struct{ Path, Class string }

// Draw writes a run's graph as SVG, with the state of each activity that has started. Unless it
// is to stand alone, its colours are left to a page's style sheet.
func Draw(w io.Writer, run api.Run, alone bool) error {
	boxes, givers, columns := []*box{}, map[string]*box{}, map[int]int{}
	var arrows []arrow
	width, height := 0, 0
	for i, p := range run.Plan {
		b := newBox(p, run.Activities)
		sources := slices.Concat(p.From, p.With)
		for _, name := range sources {
			b.row = max(b.row, givers[name].row+1)
		}
		if len(sources) > 0 {
			b.column = givers[sources[0]].column
		}
		b.column = max(b.column, columns[b.row])
		columns[b.row] = b.column + 1
		b.X, b.Y = 2*margin+b.column*columnWidth, margin+b.row*rowHeight
		for place, name := range sources {
			arrows = append(arrows, link(givers[name], b, map[bool]string{false: "whole"}[place < len(p.From)], p.Streams && place == 0))
		}
		boxes, givers[p.Gives] = append(boxes, b), b
		width, height = max(width, b.X+columnWidth+margin), max(height, b.Y+boxHeight+margin)

		// Past its last activity, a loop's name stands for what its last round gives.
		if p.Loop != "" && (i+1 == len(run.Plan) || run.Plan[i+1].Loop != p.Loop) {
			loop := run.Plan[slices.IndexFunc(run.Plan, func(other api.Planned) bool { return other.Name == p.Loop })]
			from, to := givers[loop.Next], givers[loop.Name]
			path := fmt.Sprintf("M%d %d H%d V%d H%d", from.X, from.Y+boxHeight/2, min(from.X, to.X)-margin, to.Y+boxHeight/2, to.X)
			arrows, givers[loop.Name] = append(arrows, arrow{path, "again"}), from
		}
	}
	return picture().Execute(w, map[string]any{"Alone": alone, "Name": run.Name, "Width": width, "Height": height, "Boxes": boxes, "Arrows": arrows, "W": boxWidth, "H": boxHeight})
}

func newBox(p api.Planned, activities []api.Activity) *box {
	remarks := slices.Clone(p.Notes)
	if p.Output != "" {
		remarks = append(remarks, "→ "+p.Output)
	}
	runs := strings.TrimSpace(p.Operator + " " + p.Runs)
	b := &box{Name: shorten(p.Name, 20), Runs: shorten(runs, 36), Remark: shorten(strings.Join(remarks, "; "), 38)}
	b.Title = strings.Join(append([]string{p.Name, runs, p.Fields.String()}, remarks...), "\n")
	for _, a := range activities {
		if a.Name == p.Name {
			b.State = string(a.State)
		}
	}
	return b
}

func shorten(text string, most int) string {
	text = strings.Map(func(r rune) rune { return max(r, ' ') }, text) // XML has no control characters
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// link goes round the right of any rows that lie between two boxes in one column.
func link(from, to *box, class string, streams bool) arrow {
	if streams {
		class = "streams"
	}
	if from.column == to.column && to.row > from.row+1 {
		x := from.X + boxWidth
		return arrow{fmt.Sprintf("M%d %d h%d V%d H%d", x, from.Y+boxHeight/2, margin-4*min(to.row-from.row-2, 3), to.Y+boxHeight/2, x), class}
	}
	shift := 30 * cmp.Compare(from.column, to.column)
	x1, y1, x2, y2 := from.X+boxWidth/2, from.Y+boxHeight, to.X+boxWidth/2+shift, to.Y
	gap := y2 - (rowHeight - boxHeight)
	return arrow{fmt.Sprintf("M%d %d V%d C%d %d %d %d %d %d", x1, y1, gap, x1, y2-12, x2, gap+6, x2, y2), class}
}
