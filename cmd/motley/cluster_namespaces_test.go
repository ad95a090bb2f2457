package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/motley/motley/sdk/client"
)

// inNamespaces runs the test again, as root of its own network and mounts. It
// reports whether this is that run.
func inNamespaces(t *testing.T) bool {
	t.Helper()
	const marker = "MOTLEY_TEST_IN_NAMESPACES"
	if os.Getenv(marker) != "" {
		shell(t, "mount -t tmpfs none /run; ip link set lo up")
		return true
	}
	t.Parallel()
	if exec.CommandContext(t.Context(), "unshare", "-rmn", "ip", "link", "add", "type", "veth").Run() != nil {
		t.Skip("needs ip, and network and mount namespaces")
	}
	cmd := exec.CommandContext(t.Context(), "unshare", "-rmn", os.Args[0], "-test.run", "^"+t.Name()+"$")
	cmd.Env = append(cmd.Environ(), marker+"=1")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return false
}

func shell(t *testing.T, script string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), "sh", "-ec", script).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

// ownMachine runs a server in the network namespace named by its data folder. An
// agent sees only its own, empty disk where all the other folders are.
const ownMachine = `#!/bin/sh -e
case $1 in
manager) exec ip netns exec manager motley "$@" --listen :7420 ;;
agent) exec ip netns exec "${3##*/}" sh -ec 'mount -t tmpfs none "${3%/*}"; exec motley "$@" --listen :7421' - "$@" ;;
*) exec motley "$@" ;;
esac
`

func TestMachinesShareOnlyANetwork(t *testing.T) {
	if !inNamespaces(t) {
		return
	}
	shell(t, `ip link add lan type bridge; ip addr add 10.7.0.1/24 dev lan; ip link set lan up; n=1
		for host in manager a b c; do
			n=$((n + 1)); ip netns add $host
			ip link add name to-$host type veth peer name eth0 netns $host; ip link set dev to-$host master lan up
			ip -n $host addr add 10.7.0.$n/24 dev eth0; ip -n $host link set eth0 up; ip -n $host link set lo up
		done`)
	wrapper := t.TempDir() + "/own-machine"
	must(0, os.WriteFile(wrapper, []byte(ownMachine), 0o700))
	c := startCluster(t, wrapper)
	c.join("abc")
	want := c.putUnsorted("rs-2-1")
	writeGuests(c.Dir, "example", "sort")
	if c.run("run sort.wasm -i dfs:/in --reducers 4") != want || len(c.pieceFiles("*")) > 0 {
		t.Error("the sort is wrong, or the nodes share our disk")
	}

	shell(t, "ip -n c addr flush dev eth0; ip -n c addr add 10.7.0.99/24 dev eth0")
	c.until("the node is back at its new address", func() bool {
		n := must(c.Nodes(t.Context()))[2]
		return n.Address == "10.7.0.99:7421" && n.State == "ready"
	})
	c.Kill("a")
	if c.run("run --sorted -i dfs:/in") != want {
		t.Error("the second sort is wrong")
	}
}

func TestASmallDiskKeepsWhatItAccepted(t *testing.T) {
	if !inNamespaces(t) {
		return
	}
	shell(t, "mkdir /run/disk; mount -t tmpfs -o size=16m none /run/disk")
	c := startCluster(t, must(exec.LookPath("motley")), "--block-size", "1MiB")
	c.join("a", "--disk", "/run/disk", "--reserve", "1")
	data := randomBytes(1 << 20)
	c.check(os.WriteFile(c.path("local"), data, 0o600))
	errs := make([]error, 32)
	var puts sync.WaitGroup
	for i := range errs {
		puts.Go(func() { _, errs[i] = c.Put(t.Context(), c.path("local"), fmt.Sprint("/", i), client.PutOptions{}) })
	}
	puts.Wait()
	c.check(c.Restart(t.Context(), "a"))
	c.await("ready", "a")
	stored := 0
	for i, err := range errs {
		if err == nil {
			c.expect(fmt.Sprint("/", i), data)
			stored++
		} else if second(c.Stat(t.Context(), fmt.Sprint("/", i))) == nil || !strings.Contains(err.Error(), "node a") {
			t.Errorf("a put that failed with %q left a file, or does not name the node", err)
		}
	}
	if stored < 10 || stored > 15 {
		t.Errorf("%d files of 1 MiB were stored", stored)
	}
}
