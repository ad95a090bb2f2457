package main

import (
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/nodeagent/member"
)

// oddVariable makes an agent pass for one on a machine that a test cannot have.
const oddVariable = "MOTLEY_TEST_ODD_MACHINE"

func init() {
	if odd := os.Getenv(oddVariable); odd == "old" {
		member.Self = func() wire.Self { return wire.Self{} }
	} else if odd != "" {
		member.Self = func() wire.Self {
			return wire.Self{Version: "v0.0.1", Engine: api.Interpreter, Clock: time.Now().Add(-time.Hour)}
		}
	}
}

func (c testCluster) awaitFindings(texts ...string) {
	c.t.Helper()
	for _, text := range texts {
		c.until("the doctor says "+text, func() bool {
			cmd := c.Command(c.t.Context(), "doctor")
			out, _ := cmd.Output()
			return cmd.ProcessState.ExitCode() == exitFailed && strings.Contains(string(out), text)
		})
	}
}

func TestDoctorFindsEachTrouble(t *testing.T) {
	c := newCluster(t, "ab")
	c.put("/twice", "replica-2", []byte("safe"))
	c.until("nothing is wrong", func() bool { out, err := c.try("doctor --json"); return err == nil && out == "[]\n" })
	c.put("/once", "replica-1", []byte("not"))
	c.Wrapper = []string{"env", oddVariable + "=1"}
	c.join("c", "--reserve", "1000TB")
	c.Wrapper = nil
	c.awaitFindings("one node or disk: dfs:/once", "node c: its agent is v0.0.1", "node c: it interprets", "behind the manager's", "has 0 B free")
	c.Kill("a")
	c.awaitFindings("node a: it has been down", "out of reach: dfs:/twice")
	c.Kill("b")
	c.awaitFindings("2 files cannot be read now")
}

func TestDoctorFindsFullAndFailedDisks(t *testing.T) {
	c := newCluster(t, "")
	c.awaitFindings("the cluster has no nodes")
	c.join("a")
	c.put("/most", "", randomBytes(950_000))
	c.check(c.Restart(t.Context(), "a", "--storage", "1MB"))
	c.awaitFindings("left of its limit of 1.0 MB")
	c.check(os.Remove(c.path("a", "motley-disk")))
	c.awaitFindings("has failed: its motley-disk file has gone")
}

func TestDoctorTriesDataPorts(t *testing.T) {
	c := newCluster(t, "a")
	address := must(c.Nodes(t.Context()))[0].Address
	relay := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	go func() {
		for in, err := relay.Accept(); err == nil; in, err = relay.Accept() {
			if out, err := new(net.Dialer).DialContext(t.Context(), "tcp", address); err == nil {
				go func() { _, _ = io.Copy(out, in); out.Close() }()
				go func() { _, _ = io.Copy(in, out); in.Close() }()
			}
		}
	}()
	c.check(c.Restart(t.Context(), "a", "--advertise", relay.Addr().String()))
	c.until("the node is behind the relay", func() bool {
		n := must(c.Nodes(t.Context()))[0]
		return n.Connected && n.Address != address
	})
	relay.Close()
	c.awaitFindings("node a: this machine cannot reach its data port")
	c.check(c.Restart(t.Context(), "a"))
	c.awaitFindings("node a: the manager cannot reach its data port")
}

func TestDoctorFindsAStuckDrain(t *testing.T) {
	c := newCluster(t, "a")
	c.put("/once", "replica-1", []byte("stays"))
	c.check(c.SetMode(t.Context(), "a", api.Draining))
	c.awaitFindings("node a: its drain is stuck", "remedy: add or start a node", "no node is ready")
}

func TestAnAgentFromBeforeWorkflowsRunsOnlyJobs(t *testing.T) {
	c := newCluster(t, "")
	c.Wrapper = []string{"env", oddVariable + "=old"}
	c.join("a")
	c.Wrapper = nil
	c.write("in", "one\n")
	c.write("count.yaml", "inputs: {rows: {path: in, format: tuples, fields: {word: string}}}\nactivities: {n: {reduce: count, from: rows, by: [], adds: {n: integer}}}\noutputs: {n: '-'}")
	c.run("run --map words --reduce sum -i in")
	c.refuses("flow run count.yaml", "too old for workflows")
	c.awaitFindings("node a: its agent is too old")
}
