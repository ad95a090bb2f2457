package retry

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestPatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failure := errors.New("no")
		for again, want := range map[bool]time.Duration{false: 0, true: time.Minute} {
			start := time.Now()
			err := For(t.Context(), time.Minute, func() (bool, error) { return again, failure })
			if took := time.Since(start); !errors.Is(err, failure) || took < want || took > want+longestPause {
				t.Errorf("gave %v after %v", err, took)
			}
		}
	})
}
