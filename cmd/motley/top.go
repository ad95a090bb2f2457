package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/motley/motley/sdk/client"
)

const (
	topPeriod   = time.Second
	topPatience = 3 * time.Second

	pipeWidth = 140 // of the bars' table, where there is no terminal to fit

	enterScreen = "\x1b[?1049h\x1b[?25l" // the alternate one, with no cursor
	leaveScreen = "\x1b[?25h\x1b[?1049l"
	cursorHome  = "\x1b[H"
	clearLine   = "\x1b[2K"
)

func topCommand() *cobra.Command {
	var asJSON bool
	cmd := clusterCommand("top", "Watch the nodes, the running jobs and the data's safety", func(ctx context.Context, s *session, _ []string) error {
		status, err := s.Status(ctx)
		if err != nil {
			return err
		}
		view := &topView{address: s.token.Addresses[0], status: status}
		if !asJSON && isTerminal(os.Stdout) {
			return watch(ctx, s, view)
		}
		return printList([]client.ClusterStatus{status}, asJSON, func(w io.Writer, _ []client.ClusterStatus) {
			fmt.Fprintln(w, strings.Join(view.lines(pipeWidth, math.MaxInt), "\n"))
		})
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print once, as a JSON array")
	return cmd
}

// watch keeps a view on the terminal until the user quits.
func watch(ctx context.Context, s *session, view *topView) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	keys := make(chan byte)
	if isTerminal(os.Stdin) {
		before, err := term.MakeRaw(int(os.Stdin.Fd()))
		if err != nil {
			return err
		}
		defer term.Restore(int(os.Stdin.Fd()), before) //nolint:errcheck // the terminal may have gone
		go readKeys(keys)
	}
	fmt.Print(enterScreen)
	defer fmt.Print(leaveScreen)
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)

	s.Warn = nil // the view says so itself
	for answers := askAgain(ctx, s); ; {
		if err := draw(view); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-resized:
		case key := <-keys:
			if quit := view.press(key); quit {
				return nil
			}
		case a := <-answers:
			if refusal, ok := errors.AsType[*client.Error](a.err); ok && refusal.Status < http.StatusInternalServerError {
				return refusal
			}
			if view.lost = a.err != nil; !view.lost {
				view.status = a.status
			}
			answers = askAgain(ctx, s)
		}
	}
}

type statusAnswer struct {
	status client.ClusterStatus
	err    error
}

// askAgain asks in the background, so that keys work while the manager does not.
func askAgain(ctx context.Context, s *session) <-chan statusAnswer {
	answer := make(chan statusAnswer, 1)
	time.AfterFunc(topPeriod, func() {
		ctx, cancel := context.WithTimeout(ctx, topPatience)
		defer cancel()
		status, err := s.Status(ctx)
		answer <- statusAnswer{status, err}
	})
	return answer
}

// readKeys ends with the process, since nothing interrupts a read of a terminal.
func readKeys(keys chan<- byte) {
	for key := make([]byte, 1); ; keys <- key[0] {
		if _, err := io.ReadFull(os.Stdin, key); err != nil {
			return
		}
	}
}

// draw writes over every row in one go, which does not flicker as clearing the screen would.
func draw(view *topView) error {
	width, height, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width == 0 || height == 0 {
		width, height = 80, 24
	}
	rows := make([]string, height)
	for i, line := range view.lines(width, height) {
		rows[i] = clip(line, width)
	}
	_, err = fmt.Print(cursorHome + clearLine + strings.Join(rows, "\r\n"+clearLine))
	return err
}
