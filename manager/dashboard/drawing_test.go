package dashboard

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/motley/motley/internal/api"
)

func TestAChartStacksAreasAndCropsWhatWasNotMeasured(t *testing.T) {
	trend := api.Trend{Seconds: 3600, Names: []string{"a", "b"}, Means: make([][]float32, 240)}
	trend.Means[239] = []float32{1, 5}
	c := newChart("", "", 1, trend, area("a", "", ""), area("b", "", ""))
	if got := fmt.Sprint(c.Levels, c.Times[0], c.Shapes[1].Path); got != "[{100.00% 0} {66.67% 2} {33.33% 4} {0.00% 6}] {0.00% −4 min}M937.5 0.0V0.0H1000.0V83.3H937.5" {
		t.Errorf("got %s", got)
	}
	trend.Means[0] = []float32{0, 0}
	if c = newChart("", "", 1, trend, line("a", "", "")); c.Times[0].Label != "−60 min" || c.Shapes[0].Path != "M0.0 100.0V100.0H4.2M995.8 0.0V0.0H1000.0" {
		t.Errorf("got %+v", c)
	}
}

func TestAttemptsThatOverlapNeverShareALane(t *testing.T) {
	random, start := rand.New(rand.NewPCG(1, 2)), time.Now()
	var spans []api.Span
	for range 200 {
		began := start.Add(time.Duration(random.IntN(100)) * time.Second)
		spans = append(spans, api.Span{Node: "a", Started: began, Ended: began.Add(time.Duration(1+random.IntN(9)) * time.Second)})
	}
	free := map[int]time.Time{}
	for i, block := range newTimeline(spans, start).Blocks { // which sorts them as it draws them
		if spans[i].Started.Before(free[block.Y]) {
			t.Fatalf("attempt %d is drawn over another", i)
		}
		free[block.Y] = spans[i].Ended
	}
	if len(free) == 0 || len(free) > 25 {
		t.Errorf("there are %d lanes", len(free))
	}
}

func TestAnAttemptIsMarkedByWhatBecameOfIt(t *testing.T) {
	for want, span := range map[string]api.Span{
		"local running": {Task: "map 1", Outcome: "running", Local: true},
		"remote retry":  {Task: "map 1", Outcome: "succeeded", Retry: true},
		"outrun backup": {Task: "map 1", Outcome: "outrun", Local: true, Backup: true},
		"preempted":     {Task: "reduce 1", Outcome: "preempted"},
		"failed":        {Task: "map 1", Outcome: "lost", Local: true},
		"other":         {Task: "reduce 1", Outcome: "succeeded"},
	} {
		if got, _ := describeSpan(span); got != want {
			t.Errorf("%+v is %q, not %q", span, got, want)
		}
	}
}
