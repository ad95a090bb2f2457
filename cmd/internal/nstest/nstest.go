// Package nstest gives a test a network and mounts of its own.
package nstest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/motley/motley/internal/sysproc"
)

// Enter runs the test again, as root of its own network and mounts. It reports
// whether this is that run.
func Enter(t *testing.T) bool {
	t.Helper()
	const marker = "MOTLEY_TEST_IN_NAMESPACES"
	if os.Getenv(marker) != "" {
		if err := Shell(t.Context(), "mount -t tmpfs none /run; ip link set lo up"); err != nil {
			t.Fatal(err)
		}
		return true
	}
	t.Parallel()
	if exec.CommandContext(t.Context(), "unshare", "-rmn", "ip", "link", "add", "type", "veth").Run() != nil {
		t.Skip("needs ip, and network and mount namespaces")
	}
	// That run keeps the caller's flags, but does not report to the go command.
	own := []string{"-test.run=^" + t.Name() + "$", "-test.count=1", "-test.testlogfile="}
	cmd := exec.CommandContext(t.Context(), "unshare", slices.Concat([]string{"-rmn"}, os.Args, own)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Environ(), marker+"=1"), t.Output(), t.Output()
	if err := sysproc.Run(cmd); err != nil {
		t.Fatal(err)
	}
	return false
}

// Shell runs a script, and stops at the first command that fails.
func Shell(ctx context.Context, script string) error {
	if output, err := exec.CommandContext(ctx, "sh", "-ec", script).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", script, err, output)
	}
	return nil
}

// Machines makes a network namespace for each of names, and joins them to the
// caller's, which is at 10.7.0.1. Their eth0 has the addresses from 10.7.0.2 on.
func Machines(ctx context.Context, names ...string) error {
	var script strings.Builder
	script.WriteString("ip link add lan address 02:00:00:00:00:01 type bridge; ip addr add 10.7.0.1/24 dev lan; ip link set lan up")
	for i, name := range names {
		fmt.Fprintf(&script, `
			host=%s; ip netns add $host
			ip link add name to-$host type veth peer name eth0 netns $host; ip link set dev to-$host master lan up
			ip -n $host addr add 10.7.0.%d/24 dev eth0; ip -n $host link set eth0 up; ip -n $host link set lo up`, name, 2+i)
	}
	return Shell(ctx, script.String())
}
