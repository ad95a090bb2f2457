package input

import (
	"os"
	"strings"
	"testing"
)

func TestList(t *testing.T) {
	var files []string
	for name := range strings.SplitSeq("a.txt|b.txt|[ab].txt|a,b.txt|a b.txt|a%20b.txt|t 10:00.log|_a.txt|d/1|d/.2|d/_SUCCESS|d/e/3|d/_f/4", "|") {
		files = append(files, name, "x")
	}
	inFolder(t, append(files, "d/empty", "", "loop/f", "x")...)
	must(t, os.Symlink(".", "loop/self"))
	for pattern, want := range map[string]string{
		"[ab].txt":    "[ab].txt",
		"[ba].txt":    "a.txt|b.txt",
		"a,b.txt":     "a,b.txt",
		"a%20b.txt":   "a%20b.txt",
		"t 10:00.log": "t 10:00.log",
		"_a.txt":      "_a.txt",
		"*.txt":       "[ab].txt|a b.txt|a%20b.txt|a,b.txt|a.txt|b.txt",
		"d":           "d/1|d/e/3",
		"d/**":        "d/1|d/e/3",
		"d/*/*":       "d/e/3",
		"d/empty":     "",
		"-":           "standard input",
		"none":        "input none: no such file or directory",
		"*.none":      "input *.none: no file matches",
		"loop":        "input loop/self: links to a folder that contains it",
	} {
		files, err := List([]string{pattern}, strings.NewReader("x"), t.TempDir())
		var got []string
		for _, f := range files {
			got = append(got, f.Name)
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%s gave %q, want %q", pattern, got, want)
		}
	}
}

func TestOnlyConsecutiveFilesArePacked(t *testing.T) {
	inFolder(t, "a", "1\n", "b", "2\n", "c", "3333333333\n", "d", "4\n")
	splits, err := Format{}.Cut(list(t), 6, true, Local{})
	must(t, err)
	var got string
	for _, split := range splits {
		for _, piece := range split {
			got += piece.Name[len("./"):]
		}
		got += " "
	}
	if want := "ab c c d "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
