package conformance_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/motley/motley/internal/motleytest"
	"github.com/motley/motley/internal/starter"
)

func TestInitWritesAProjectThatRuns(t *testing.T) {
	for _, language := range starter.Languages() {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			dir := motleytest.Folder(t, motleytest.Files{"text": "to be or\nnot to be\n"})
			project := filepath.Join(dir, "my job")
			template, _ := starter.For(language)
			advice := motleytest.Run(t, dir, "init", "--lang", language, "my job").Stdout
			if want := "motley run './my job' -i './my job/" + template.Main + "'\n"; !strings.HasSuffix(advice, want) {
				t.Errorf("got %q, want it to end in %q", advice, want)
			}
			lendPackages(t, project, language)
			motleytest.Build(t, project)
			got := motleytest.Run(t, dir, "run", "./my job", "-i", "text").Stdout
			motleytest.CompareLines(t, got, "be\t2\nnot\t1\nor\t1\nto\t2\n")
		})
	}
}

func TestTheManualsJobsRun(t *testing.T) {
	manual, err := os.ReadFile("../../docs/languages.md")
	if err != nil {
		t.Fatal(err)
	}
	for language, fence := range map[string]string{"rust": "rust", "c": "c", "zig": "zig", "assemblyscript": "ts"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			_, source, _ := strings.Cut(string(manual), "```"+fence+"\n")
			source, _, _ = strings.Cut(source, "```")
			dir := motleytest.Folder(t, motleytest.Files{"log.csv": "bytes,url\n10,/a\n5,/b\n32,/a\n"})
			template, _ := starter.For(language)
			motleytest.Run(t, dir, "init", "--lang", language, ".")
			motleytest.Files{template.Main: source}.Write(t, dir)
			lendPackages(t, dir, language)
			got := motleytest.Run(t, dir, "run", motleytest.Build(t, dir), "-i", "log.csv").Stdout
			motleytest.CompareLines(t, got, "/a\t42\n/b\t5\n")
		})
	}
}

// lendPackages stands for npm install, which needs the network, with the checkout's own packages.
func lendPackages(t *testing.T, project, language string) {
	t.Helper()
	if language != "assemblyscript" {
		return
	}
	root, err := motleytest.Checkout()
	if err == nil {
		err = os.Symlink(filepath.Join(root, "node_modules"), filepath.Join(project, "node_modules"))
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestAGoProjectPassesItsOwnTest(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	motleytest.Run(t, dir, "init", ".")
	cmd := exec.CommandContext(t.Context(), "go", "test", "./...")
	cmd.Dir, cmd.Env = dir, append(cmd.Environ(), "GOPROXY=off")
	if output, err := cmd.CombinedOutput(); err != nil || !strings.HasPrefix(string(output), "ok") {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestInitOverwritesNothing(t *testing.T) {
	t.Parallel()
	dir := motleytest.Folder(t, motleytest.Files{"motley.h": "mine"})
	result := motleytest.Try(t, dir, "init", "--lang", "c", ".")
	entries, _ := os.ReadDir(dir)
	text, _ := os.ReadFile(filepath.Join(dir, "motley.h"))
	if result.Status != 1 || !strings.Contains(result.Stderr, "motley.h already exists") || len(entries) != 1 || string(text) != "mine" {
		t.Errorf("got %+v, the files %v and the text %q", result, entries, text)
	}
}

func TestInitUsage(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"init"}, {"init", ""}, {"init", "a", "b"}, {"init", "--lang", "cobol", "a"}} {
		if result := motleytest.Try(t, t.TempDir(), args...); result.Status != 2 {
			t.Errorf("%q: got %+v", args, result)
		}
	}
}
