package dashboard

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"path"
	"reflect"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/motley/motley/internal/api"
)

var functions = template.FuncMap{
	"link": link, "base": path.Base, "ago": humanize.Time, "took": took, "cores": cores,
	"bytes":  func(n any) string { return humanize.Bytes(uint64(whole(n))) },
	"memory": func(n any) string { return memory(float64(whole(n))) },
	"comma":  func(n any) string { return humanize.Comma(whole(n)) },
	"count": func(n any, noun string) string {
		return humanize.Comma(whole(n)) + " " + english.PluralWord(int(whole(n)), noun, "")
	},
	"stored": func(name string) bool { return strings.HasPrefix(name, "dfs:/") },
	"staged": func(path string) bool { return strings.HasPrefix(path, api.StagingPrefix) },
	"utc":    func(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" },
	"tone":   func(state any) string { return tones[fmt.Sprint(state)] },
}

// tones says how a state is coloured. Its word is always shown too.
var tones = map[string]string{
	"ready": "good", "succeeded": "good", "reused": "good", "healthy": "good", "ok": "good",
	"running": "busy", "converting": "busy",
	"waiting": "warn", "paused": "warn", "draining": "warn", "set-aside": "warn", "degraded": "warn", "preempted": "warn", "lost": "warn", "input lost": "warn",
	"down": "bad", "unreachable": "bad", "failed": "bad", "unreadable": "bad", "missing": "bad", "damaged": "bad",
}

func whole(n any) int64 { return reflect.ValueOf(n).Int() }

func cores(n float64) string { return humanize.Commaf(math.Round(n*10) / 10) }

func memory(bytes float64) string { return humanize.IBytesN(uint64(bytes), 3) }

// took counts up to now for what has not ended.
func took(start, end time.Time) string { return duration(cmp.Or(end, time.Now()).Sub(start)) }

func duration(d time.Duration) string {
	switch d = max(d, 0); {
	case d < time.Second:
		return fmt.Sprint(d.Milliseconds(), " ms")
	case d < time.Minute:
		return humanize.FtoaWithDigits(d.Seconds(), 1) + " s"
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
}

// percent returns a coordinate of SVG.
func percent(part, all float64) string {
	if all <= 0 {
		return "0%"
	}
	return fmt.Sprintf("%.2f%%", 100*min(max(part/all, 0), 1))
}

// A bar is a whole of which two parts are in use.
type bar struct {
	Class         string
	First, Second string // widths
	Label, Title  string
}

func newBar(class string, first, second, all float64, label, title string) bar {
	return bar{class, percent(first, all), percent(min(second, all-first), all), label, title}
}
