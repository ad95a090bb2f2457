package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/motley/motley/sdk/client"
)

// The parts of a bar differ in shade, and so need no colour.
const ownCell, othersCell, freeCell = "█", "▒", "·"

// A topView is what "motley top" shows.
type topView struct {
	address string
	status  client.ClusterStatus
	lost    bool // the manager has not answered since

	scrolled, page int // in rows of nodes
}

// press takes a byte from the keyboard. An arrow is known by the last of its three.
func (v *topView) press(key byte) (quit bool) {
	const ctrlC, up, down = 3, 'A', 'B'
	v.scrolled += map[byte]int{'j': 1, down: 1, 'k': -1, up: -1, ' ': v.page, 'b': -v.page}[key]
	return key == 'q' || key == ctrlC
}

func clip(line string, width int) string { return runewidth.Truncate(line, width, "…") }

// lines returns at most height lines. Jobs get a third of them, and any that nodes leave.
func (v *topView) lines(width, height int) []string {
	head := []string{v.title(), summary(v.status), "data: " + describeSafety(v.status.Safety), ""}
	nodes, jobs := nodeRows(v.status.Nodes, width), jobRows(v.status.Jobs)
	room := height - len(head) - 1
	if most := max(room/3, room-len(nodes), 2); len(jobs) > most {
		jobs = append(jobs[:most-1], "… and more; see 'motley job ls'")
	}
	lines := slices.Concat(head, v.scroll(nodes, room-len(jobs)), []string{""}, jobs)
	return lines[:min(len(lines), height)]
}

// scroll returns the heading, and the rows that are in view.
func (v *topView) scroll(rows []string, height int) []string {
	if len(rows) <= height {
		return rows
	}
	heading, rows := rows[:1], rows[1:]
	v.page = min(max(height-2, 1), len(rows))
	v.scrolled = min(max(v.scrolled, 0), len(rows)-v.page)
	end := v.scrolled + v.page
	return slices.Concat(heading, rows[v.scrolled:end], []string{fmt.Sprintf("rows %d-%d of %d; j, k, space and b scroll", v.scrolled+1, end, len(rows))})
}

func (v *topView) title() string {
	at := v.status.Now.Local().Format(time.TimeOnly)
	if v.lost {
		return fmt.Sprintf("CONNECTION LOST to %s; this is as of %s", oneLine(v.address), at)
	}
	return fmt.Sprintf("%s at %s   %s Motley  %s other programs  %s free", oneLine(v.address), at, ownCell, othersCell, freeCell)
}

func summary(status client.ClusterStatus) string {
	var ready, running, eac int
	for _, n := range status.Nodes {
		if running, eac = running+n.Running, eac+n.EAC; n.State == "ready" {
			ready++
		}
	}
	return fmt.Sprintf("%d of %s ready; %s running, EAC %d", ready, count(len(status.Nodes), "node"), count(running, "task"), eac)
}

func describeSafety(s client.Safety) string {
	var verdict string
	switch {
	case s.Surveyed.IsZero():
		return "not surveyed yet"
	case s.Stripes() == 0:
		return "none stored"
	case s.Survives < 0:
		verdict = "SOME CANNOT BE READ"
	case s.Survives == 0:
		verdict = "ONE FAILURE WOULD LOSE SOME"
	default:
		verdict = "survives " + count(s.Survives, "more failure")
	}
	var parts []string
	for _, part := range []struct {
		n    int64
		what string
	}{{s.Unreadable, "unreadable"}, {s.Degraded, "degraded"}, {s.Healthy, "healthy"}, {int64(s.Repairs), "in repair"}, {int64(s.Moves), "moving"}} {
		if part.n > 0 {
			parts = append(parts, fmt.Sprint(part.n, " ", part.what))
		}
	}
	return verdict + "; stripes: " + strings.Join(parts, ", ")
}

func columns(write func(io.Writer)) []string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	write(w)
	_ = w.Flush() // a Builder takes all
	rows := strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
	return mapped(rows, func(row string) string { return strings.TrimRight(row, " ") })
}

// nodeRows gives the two bars whatever width the other columns leave.
func nodeRows(nodes []client.Node, width int) []string {
	const least, most = 4, 30
	nodes = slices.SortedStableFunc(slices.Values(nodes), func(a, b client.Node) int { return cmp.Compare(a.Rack, b.Rack) })
	widest := 0
	for _, row := range nodeTable(nodes, least) {
		widest = max(widest, runewidth.StringWidth(row))
	}
	return nodeTable(nodes, min(least+max(width-widest, 0)/2, most))
}

func nodeTable(nodes []client.Node, cells int) []string {
	return columns(func(w io.Writer) {
		printRow(w, "NODE", "STATE", "CPU", "MEMORY", "RUN/EAC", "SPEED", "DISK")
		for i, n := range nodes {
			if i == 0 || n.Rack != nodes[i-1].Rack {
				printRow(w, clip("rack "+n.Rack, 24), "", "", "", "", "", "")
			}
			name := "  " + clip(n.Name, 22)
			if !n.Connected {
				printRow(w, name, n.State, "", "", "", "", "")
				continue
			}
			// An older agent gives only its offer.
			cores, bytes := cmp.Or(n.MachineCores, n.Cores), cmp.Or(n.MachineMemoryBytes, n.MemoryBytes)
			printRow(w, name, n.State, loadBar(n.OwnCores, n.OthersCores, cores, cells), loadBar(n.OwnMemoryBytes, n.OthersMemoryBytes, bytes, cells),
				fmt.Sprintf("%d/%d", n.Running, n.EAC), fmt.Sprintf("%.2f", n.Speed), diskCell(n))
		}
	})
}

func loadBar[T float64 | int64](own, others, total T, cells int) string {
	share := func(part T) float64 { return min(max(float64(part)/float64(total), 0), 1) }
	return bar(share(own), share(own+others), cells) + fmt.Sprintf(" %3.0f%%", 100*share(own+others))
}

// bar is Motley's up to one share of its width, and other programs' from there up to another.
func bar(own, used float64, cells int) string {
	at := func(share float64) int { return min(max(int(math.Round(share*float64(cells))), 0), cells) }
	return strings.Repeat(ownCell, at(own)) + strings.Repeat(othersCell, max(at(used)-at(own), 0)) + strings.Repeat(freeCell, cells-max(at(own), at(used)))
}

func diskCell(n client.Node) string {
	for _, d := range n.Space.Disks {
		if d.Problem != "" {
			return "FAILED"
		}
	}
	if !n.Stores {
		return "-"
	}
	return size(n.Space.FreeBytes) + " free"
}

// jobRows has a row for each job, and below it why no more of its tasks run.
func jobRows(jobs []client.Job) []string {
	if len(jobs) == 0 {
		return []string{"no job is running"}
	}
	aligned := columns(func(w io.Writer) {
		table("JOB\tOWNER\tPOOL\tPROGRESS\tRUN\tTIME\tNAME", func(j client.Job) []any {
			return []any{j.ID, clip(j.Owner, 12), clip(j.Pool, 12), progressCell(j), j.Running, elapsed(j.Submitted, j.Ended).Round(time.Second), j.Name}
		})(w, jobs)
	})
	rows := []string{aligned[0]}
	for i, j := range jobs {
		if rows = append(rows, aligned[1+i]); j.Waiting != "" {
			rows = append(rows, "  waits: "+oneLine(j.Waiting))
		} else if j.Limited != "" {
			rows = append(rows, "  waits for more: "+oneLine(j.Limited))
		}
	}
	return rows
}

func progressCell(j client.Job) string {
	for _, stage := range j.Stages {
		if stage.Done < stage.Tasks {
			return fmt.Sprintf("%s %s %d/%d", bar(float64(stage.Done)/float64(stage.Tasks), (stage.Progress-float64(stage.Done))/float64(stage.Tasks), 10), stage.Kind, stage.Done, stage.Tasks)
		}
	}
	return "-"
}
