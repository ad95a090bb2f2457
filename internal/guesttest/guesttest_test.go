package guesttest

import (
	"strings"
	"testing"
)

func TestABuildErrorShowsTheCompilersMessage(t *testing.T) {
	if _, err := Build(t.Context(), "no/such/package"); err == nil || !strings.Contains(err.Error(), "no required module provides") {
		t.Errorf("got %v", err)
	}
}
