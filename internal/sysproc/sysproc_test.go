package sysproc

import (
	"errors"
	"os/exec"
	"testing"
)

// That a child dies with its parent is tested through the motley command.
func TestRunReportsFailureToStartAndToFinish(t *testing.T) {
	if err := Run(exec.CommandContext(t.Context(), "no such program")); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("got %v", err)
	}
	if exit, ok := errors.AsType[*exec.ExitError](Run(exec.CommandContext(t.Context(), "sh", "-c", "exit 3"))); !ok || exit.ExitCode() != 3 {
		t.Errorf("got %v", exit)
	}
}
