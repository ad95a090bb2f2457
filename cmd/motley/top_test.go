package main

import (
	"io"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/sdk/client"
)

func TestABarSplitsTheLoad(t *testing.T) {
	for want, got := range map[string]string{"██▒▒▒▒··  75%": loadBar(1.0, 2, 4, 8), "███▒ 100%": loadBar(3.0, 3, 4, 4)} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTopInATerminal(t *testing.T) {
	c := newCluster(t, "ab", fixedSlots...)
	writeGuests(c.Dir, "filter", "sleep")
	c.put("/sleep.wasm", "", must(os.ReadFile(c.path("sleep.wasm"))))
	must(c.Submit(t.Context(), client.JobSpec{
		Name: "\x1b[31m", Map: client.Program{Module: &client.Source{Path: "/sleep.wasm"}}, Output: "/out", JobOptions: client.JobOptions{Tasks: 5},
	}))
	if out := c.run("top"); strings.Contains(out, "\x1b") || !strings.Contains(out, "rack default") || !strings.Contains(out, `\x1b[31m`) {
		t.Errorf("in a pipe it prints %q", out)
	}

	keyboard, tty, err := pty.Open()
	c.check(err)
	defer keyboard.Close()
	defer tty.Close()
	before, screen := *must(term.GetState(int(tty.Fd()))), must(os.Create(c.path("screen")))
	defer screen.Close()
	go func() { _, _ = io.Copy(screen, keyboard) }()
	shown := func() string { return string(must(os.ReadFile(screen.Name()))) }
	shows := func(text string, width, height uint16) {
		t.Helper()
		c.check(pty.Setsize(keyboard, &pty.Winsize{Cols: width, Rows: height}))
		c.until("the screen shows "+text, func() bool {
			frame := shown()
			frame = strings.ReplaceAll(frame[max(strings.LastIndex(frame, cursorHome), 0):], clearLine, "")
			rows, widest := strings.Split(strings.TrimPrefix(frame, cursorHome), "\r\n"), 0
			for _, row := range rows {
				widest = max(widest, utf8.RuneCountInString(row))
			}
			return strings.Contains(frame, text) && len(rows) == int(height) && widest <= int(width)
		})
	}
	for _, key := range []string{"q", "\x03"} {
		top := c.Command(t.Context(), "top")
		top.Stdin, top.Stdout = tty, tty
		c.check(top.Start())
		shows("2 of 2 nodes ready", 100, 30)
		shows("scroll", 50, 9)
		shows("waits for more: every container is in use", 80, 24)
		if key != "q" {
			c.Kill(rig.Manager)
			shows("CONNECTION LOST", 80, 24)
		}
		must(keyboard.WriteString(key))
		c.check(top.Wait())
		c.until("the screen is given back", func() bool { return strings.HasSuffix(shown(), leaveScreen) })
		if *must(term.GetState(int(tty.Fd()))) != before {
			t.Error("the terminal is still raw")
		}
	}
}
