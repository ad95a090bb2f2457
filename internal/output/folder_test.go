package output

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/scratch"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stage writes a part for each of texts, and one more that does not count.
func stage(t *testing.T, path string, texts ...string) (*Folder, []plan.AttemptID) {
	t.Helper()
	dir, err := scratch.New(t.TempDir())
	must(t, err)
	t.Cleanup(func() { dir.Close() })
	f, err := NewFolder(path, "", true, dir)
	must(t, err)
	var parts []plan.AttemptID
	for i, text := range append(texts, "late") {
		parts = append(parts, plan.AttemptID{TaskID: plan.TaskID{Index: i}})
		must(t, os.WriteFile(PartPath(f.StagingDir(), parts[i]), []byte(text), 0o600))
		f.Expect(parts[i])
	}
	return f, parts[:len(texts)]
}

func expect(t *testing.T, dir, want string) {
	t.Helper()
	entries, _ := os.ReadDir(dir)
	var got string
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		must(t, err)
		got += fmt.Sprintf("%s=%s ", entry.Name(), text)
	}
	if got != want {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func TestOutputAppearsAndIsReplacedWhole(t *testing.T) {
	const first = "_SUCCESS= part-00000=a part-00001=b "
	path := filepath.Join(t.TempDir(), "new", "out")
	f, parts := stage(t, path, "a", "b")
	expect(t, path, "")
	must(t, f.Commit(parts))
	expect(t, path, first)

	f, parts = stage(t, path, "c")
	if err := f.Commit(append(parts, plan.AttemptID{Number: 9})); err == nil {
		t.Error("a missing part went unnoticed")
	}
	expect(t, path, first)

	f, parts = stage(t, path, "d")
	must(t, f.Commit(parts))
	expect(t, path, "_SUCCESS= part-00000=d ")

	f, parts = stage(t, path, "e")
	result := filepath.Join(f.StagingDir(), "result")
	must(t, f.gather(parts, result))
	must(t, f.replaceInSteps(result))
	expect(t, path, "_SUCCESS= part-00000=e ")
}

func TestAFolderMadeDuringTheJobIsKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	f, parts := stage(t, path, "a")
	must(t, os.Mkdir(path, 0o700))
	must(t, os.WriteFile(filepath.Join(path, "thesis"), nil, 0o600))
	if err := f.Commit(parts); err == nil || !strings.Contains(err.Error(), "no _SUCCESS") {
		t.Errorf("got %v", err)
	}
	expect(t, path, "thesis= ")
}
