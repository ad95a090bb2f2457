package campaign

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func (n *nemesis) kill(_ context.Context, b blow) error { return n.killFor(b.length, b.victim) }

func (n *nemesis) killManagers(_ context.Context, b blow) error {
	return n.killFor(b.length, n.managers...)
}

func (n *nemesis) killFor(length time.Duration, names ...string) (err error) {
	n.Kill(names...)
	time.Sleep(length)
	for _, name := range names {
		err = errors.Join(err, n.Relaunch(name))
	}
	return err
}

func (n *nemesis) killWorkers(_ context.Context, b blow) error {
	err := errNoChance
	for _, list := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", n.PID(b.victim)))) {
		children, _ := os.ReadFile(list) // a thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			if syscall.Kill(must(strconv.Atoi(child)), syscall.SIGKILL) == nil {
				err = nil
			}
		}
	}
	return err
}

func (n *nemesis) pause(_ context.Context, b blow) error {
	err := n.Signal(b.victim, syscall.SIGSTOP)
	time.Sleep(b.length)
	return errors.Join(err, n.Signal(b.victim, syscall.SIGCONT))
}

// cutFrom loses the packets to some machines, or from them, or both.
func (n *nemesis) cutFrom(others []string) func(context.Context, blow) error {
	return func(ctx context.Context, b blow) error {
		var out, in []link
		for _, other := range others {
			if other != b.victim {
				out, in = append(out, link{b.victim, other}), append(in, link{other, b.victim})
			}
		}
		both := slices.Concat(out, in)
		links := pick(b.Rand, [][]link{out, in, both, both})
		err := n.cut(ctx, links, 1)
		time.Sleep(b.length)
		return errors.Join(err, n.cut(ctx, links, -1))
	}
}

func (n *nemesis) fillDisk(ctx context.Context, b blow) error {
	err := n.fill(ctx, b.victim, pick(b.Rand, []int64{0, 0, 4 << 10, 200 << 10}))
	time.Sleep(b.length)
	return errors.Join(err, n.resize(ctx, b.victim, diskSize))
}
