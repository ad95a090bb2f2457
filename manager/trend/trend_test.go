package trend

import (
	"fmt"
	"testing"
	"time"
)

func TestMeansGapsAndAge(t *testing.T) {
	start, trend := time.Unix(1_800_000_000, 0), New(2)
	trend.Add(start, 1, 10)
	trend.Add(start.Add(time.Second), 3, 30)
	trend.Add(start.Add(30*time.Second), 8, 80)
	for _, step := range []struct {
		after, span time.Duration
		want        string
	}{
		{45 * time.Second, Hour, "236[2 20] 238[8 80] "},
		{45 * time.Second, Day, "239[4 40] "},
		{Hour, Hour, "1[8 80] "},
		{2 * Hour, Hour, ""},
		{2 * Hour, Day, "219[4 40] "},
		{Day, Day, ""},
	} {
		got := ""
		for i, means := range trend.Means(start.Add(step.after), step.span) {
			if means != nil {
				got = fmt.Sprintf("%s%d%v ", got, i, means)
			}
		}
		if got != step.want {
			t.Errorf("%v after the start, the last %v is %q, want %q", step.after, step.span, got, step.want)
		}
	}
}
