package campaign

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/motley/motley/cmd/internal/nstest"
	"github.com/motley/motley/cmd/internal/rig"
)

// clients is the machine that the test itself runs on.
const clients = "clients"

const diskSize = 1 << 30

// slowLink makes transfers last long enough for faults to fall within them, at no cost in CPU.
const slowLink = "root tbf rate 20mbit burst 64k latency 500ms"

// machines gives each process a network namespace and a disk of its own.
type machines struct {
	names    []string
	dir      string
	launcher string // runs motley on the machine that its data folder is named for

	mu   sync.Mutex
	cuts map[link]int // how many faults need each to be down
}

type link struct{ from, to string }

func newMachines(t *testing.T, binary string, names []string) *machines {
	t.Helper()
	m := &machines{names: names, dir: t.ArtifactDir(), launcher: filepath.Join(t.TempDir(), "launcher"), cuts: map[link]int{}}
	must(0, nstest.Machines(t.Context(), names...))
	script := "#!/bin/sh -e\nname=${3##*/}\ncase $name in\n"
	for _, name := range names {
		if err := nstest.Shell(t.Context(), fmt.Sprintf("tc qdisc add dev to-%s %s; tc -n %[1]s qdisc add dev eth0 %s", name, slowLink)); err != nil {
			t.Log("the network stays fast:", err)
		}
		script += fmt.Sprintf("%s) address=%s ;;\n", name, m.address(name))
		must(0, nstest.Shell(t.Context(), fmt.Sprintf("mkdir %q; mount -t tmpfs -o size=%d,mode=700 none %[1]q", m.disk(name), diskSize)))
		t.Cleanup(func() {
			must(0, nstest.Shell(context.WithoutCancel(t.Context()), fmt.Sprintf("umount -l %q", m.disk(name))))
		})
	}
	script += fmt.Sprintf("esac\nexec ip netns exec $name %q \"$@\" --listen $address:7420\n", binary)
	must(0, os.WriteFile(m.launcher, []byte(script), 0o700))
	return m
}

func (m *machines) address(name string) string {
	return fmt.Sprint("10.7.0.", 2+slices.Index(m.names, name)) // so clients is 1
}

func (m *machines) disk(name string) string { return filepath.Join(m.dir, name) }

// cut loses all packets on some links without a word, by sending them to a hardware
// address that nobody has. A change of -1 undoes one of 1.
func (m *machines) cut(ctx context.Context, links []link, change int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	script := ":"
	for _, l := range links {
		ip, device := "ip -n "+l.from, "eth0"
		if l.from == clients {
			ip, device = "ip", "lan"
		}
		if m.cuts[l] += change; m.cuts[l] > 0 {
			script += fmt.Sprintf("\n%s neigh replace %s dev %s lladdr 02:00:00:00:00:ff nud permanent", ip, m.address(l.to), device)
		} else {
			script += fmt.Sprintf("\n%s neigh del %s dev %s", ip, m.address(l.to), device)
		}
	}
	return nstest.Shell(ctx, script)
}

func (m *machines) resize(ctx context.Context, name string, size int64) error {
	return nstest.Shell(ctx, fmt.Sprintf("mount --options-mode ignore -o remount,size=%d %q", size, m.disk(name)))
}

// fill shrinks a disk until only so many bytes are free.
func (m *machines) fill(ctx context.Context, name string, free int64) error {
	return rig.Until(ctx, name+"'s disk is full", func() bool {
		var stat syscall.Statfs_t
		must(0, syscall.Statfs(m.disk(name), &stat))
		used := int64(stat.Blocks-stat.Bfree) * int64(stat.Bsize) //nolint:unconvert // its type depends on the system
		return m.resize(ctx, name, used+free) == nil              // which fails if more has been written since
	})
}
