package toolchain

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func TestBuildFollowsTheSource(t *testing.T) {
	dir, cache := t.TempDir(), t.TempDir()
	build := func(source string) ([]byte, error) {
		files := fstest.MapFS{"go.mod": {Data: []byte("module job")}, "main.go": {Data: []byte(source)}}
		if os.RemoveAll(dir) != nil || os.CopyFS(dir, files) != nil {
			t.Fatal("cannot write the source")
		}
		return Build(t.Context(), dir, cache)
	}
	for _, text := range []string{"first version", "second version"} {
		if module, err := build(`package main; func main() { println("` + text + `") }`); err != nil || !bytes.Contains(module, []byte(text)) {
			t.Errorf("the %s was not built: %v", text, err)
		}
	}
	for source, want := range map[string]string{"package main; func main() { oops }": "undefined: oops", "package library": "one main package"} {
		if _, err := build(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	t.Setenv("PATH", "")
	if _, err := build("package main"); err == nil || !strings.Contains(err.Error(), "not installed") {
		t.Errorf("got %v", err)
	}
}
