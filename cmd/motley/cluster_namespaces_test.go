package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/motley/motley/cmd/internal/nstest"
	"github.com/motley/motley/sdk/client"
)

func shell(t *testing.T, script string) {
	t.Helper()
	if err := nstest.Shell(t.Context(), script); err != nil {
		t.Fatal(err)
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
	if !nstest.Enter(t) {
		return
	}
	must(0, nstest.Machines(t.Context(), "manager", "a", "b", "c"))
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
	if !nstest.Enter(t) {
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
