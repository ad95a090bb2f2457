package conformance_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/motley/motley/internal/motleytest"
)

func TestOrdinaryProgramsWorkUnchanged(t *testing.T) {
	for _, program := range []string{"ordinary-c", "ordinary-rust"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			mapper, dir := motleytest.Build(t, "testdata/"+program), motleytest.Folder(t, motleytest.Files{"side.txt": "beside"})
			start := time.Now().UnixMilli()
			output := motleytest.Run(t, dir, "run", "--map", mapper, "--tasks", "2", "--cpus", "1",
				"--file", "side.txt", "--env", "GREETING=hello", "--", "two words", "-x").Stdout
			end := time.Now().UnixMilli()

			got := map[string][]string{}
			for line := range strings.Lines(output) {
				label, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
				got[label] = append(got[label], value)
			}
			for label, want := range map[string][]string{
				"argument": {"two words", "-x"}, "variable": {"hello"}, "side": {"beside"}, "tmp": {"noted"},
			} {
				if !slices.Equal(got[label], slices.Repeat(want, 2)) {
					t.Errorf("%s: got %q, want %q from each task", label, got[label], want)
				}
			}
			expectBetween(t, got["time"], start, end)
			expectBetween(t, got["slept"], 50, end-start)
			if random := got["random"]; len(random) != 2 || random[0] == random[1] {
				t.Errorf("the tasks' random numbers are %q", random)
			}
		})
	}
}

func expectBetween(t *testing.T, readings []string, least, most int64) {
	t.Helper()
	if len(readings) != 2 || slices.ContainsFunc(readings, func(text string) bool {
		n, err := strconv.ParseInt(text, 10, 64)
		return err != nil || n < least || n > most
	}) {
		t.Errorf("got %q, want two numbers from %d to %d", readings, least, most)
	}
}
