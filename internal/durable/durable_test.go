package durable

import (
	"os"
	"path/filepath"
	"testing"
)

func TestStateOfAnotherVersionIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	if err := Save(path, 7); err != nil {
		t.Fatal(err)
	}
	if got, err := Load[int](path); got != 7 || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
	for _, text := range []string{`{"version": 2, "state": 7}`, `{"version": 1, "sta`} {
		writeErr := os.WriteFile(path, []byte(text), 0o600)
		if _, err := Load[int](path); err == nil || writeErr != nil {
			t.Errorf("%s was read", text)
		}
	}
}
