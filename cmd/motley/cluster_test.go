package main

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/sdk/client"
)

const blockSize = layout.MinCodedSize

// A testCluster is a rig whose failures end a test.
type testCluster struct {
	*rig.Rig
	t *testing.T
}

// newCluster starts a node for each letter of nodes. The flags are the manager's.
func newCluster(t *testing.T, nodes string, flags ...string) testCluster {
	t.Helper()
	t.Parallel()
	c := startCluster(t, must(exec.LookPath("motley")), flags...)
	c.join(nodes)
	return c
}

func startCluster(t *testing.T, binary string, flags ...string) testCluster {
	t.Helper()
	return startClusterIn(t, t.TempDir(), binary, flags...)
}

func startClusterIn(t *testing.T, dir, binary string, flags ...string) testCluster {
	t.Helper()
	flags = append([]string{"--block-size", fmt.Sprint(blockSize), "--repair-after", "1h"}, flags...)
	c := testCluster{must(rig.Start(t.Context(), binary, dir, flags...)), t}
	t.Cleanup(func() {
		c.Close()
		for _, path := range must(filepath.Glob(c.path("*.log"))) {
			log := string(must(os.ReadFile(path)))
			if strings.Contains(log, "motley1_") || strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") || t.Failed() {
				t.Errorf("%s:\n%.6000s", filepath.Base(path), log)
			}
		}
	})
	return c
}

func (c testCluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c testCluster) path(name ...string) string { return filepath.Join(c.Dir, filepath.Join(name...)) }

func letters(nodes string) []string { return strings.Split(nodes, "") }

func (c testCluster) join(nodes string, flags ...string) {
	c.t.Helper()
	c.check(c.Join(c.t.Context(), letters(nodes), append([]string{"--cpus", "1", "--dedicated"}, flags...)...))
}

func (c testCluster) await(state, nodes string) {
	c.t.Helper()
	c.check(c.Await(c.t.Context(), state, letters(nodes)...))
}

func (c testCluster) until(what string, condition func() bool) {
	c.t.Helper()
	c.check(rig.Until(c.t.Context(), what, condition))
}

// try runs a command, and returns its stdout, or its stderr and its error.
func (c testCluster) try(args string) (string, error) {
	var stderr strings.Builder
	cmd := c.Command(c.t.Context(), strings.Fields(args)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return stderr.String(), err
	}
	return string(out), nil
}

func (c testCluster) run(args string) string {
	c.t.Helper()
	out, err := c.try(args)
	if err != nil {
		c.t.Fatalf("motley %s: %v\n%s", args, err, out)
	}
	return out
}

func (c testCluster) refuses(args, want string) {
	c.t.Helper()
	if out, err := c.try(args); err == nil || !strings.Contains(out, want) {
		c.t.Errorf("motley %s: got %v, %.300q; want a failure with %q", args, err, out, want)
	}
}

func randomBytes(size int) []byte {
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{byte(size), byte(size >> 8)}).Read(data))
	return data
}

func (c testCluster) put(name, policy string, data []byte) {
	c.t.Helper()
	c.check(os.WriteFile(c.path("local"), data, 0o600))
	must(c.Put(c.t.Context(), c.path("local"), name, client.PutOptions{Policy: client.Policy(policy)}))
}

// expect reads a file in both ways: in order, and by stripes.
func (c testCluster) expect(name string, want []byte) {
	c.t.Helper()
	var streamed bytes.Buffer
	c.check(c.Cat(c.t.Context(), &streamed, must(c.Stat(c.t.Context(), name))))
	c.check(os.RemoveAll(c.path("got")))
	_, err := c.Get(c.t.Context(), name, c.path("got"), client.GetOptions{})
	if c.check(err); !bytes.Equal(streamed.Bytes(), want) || !bytes.Equal(must(os.ReadFile(c.path("got"))), want) {
		c.t.Fatalf("%s has other bytes than were put", name)
	}
}

func (c testCluster) stripes(name string) []client.Stripe {
	return must(gather(c.Stripes(c.t.Context(), must(c.Stat(c.t.Context(), name)))))
}

func (c testCluster) pieceFile(p layout.Piece) string {
	return c.path(p.Node.Name, "pieces", p.ID.Intent().Shard(), string(p.ID))
}

func (c testCluster) pieceFiles(node string) []string {
	return must(filepath.Glob(c.path(node, "pieces", "*", "*")))
}

func (c testCluster) awaitHealth(verify bool) {
	c.t.Helper()
	c.until("every file is healthy", func() bool {
		files, err := gather(c.Check(c.t.Context(), "/", verify))
		return err == nil && !slices.ContainsFunc(files, func(h client.Health) bool { return h.State != "healthy" })
	})
}

// awaitTidy waits until the disks hold just the pieces of the files there are.
func (c testCluster) awaitTidy() {
	c.t.Helper()
	c.until("no stray piece is left", func() bool {
		var want []string
		for _, f := range must(gather(c.List(c.t.Context(), "/", true))) {
			for _, s := range c.stripes(f.Path) {
				for _, p := range s.Pieces {
					want = append(want, c.pieceFile(p))
				}
			}
		}
		slices.Sort(want)
		return slices.Equal(c.pieceFiles("*"), want)
	})
}

// stream starts a put from a pipe, and returns once some of it is on the nodes.
func (c testCluster) stream(name, policy string, start []byte) (finish func(rest []byte) error) {
	c.t.Helper()
	r, w := io.Pipe()
	done, before := make(chan error, 1), len(c.pieceFiles("*"))
	go func() {
		_, err := c.PutStream(c.t.Context(), r, name, client.PutOptions{Policy: client.Policy(policy), SpoolDir: c.Dir})
		r.CloseWithError(err)
		done <- err
	}()
	must(w.Write(start))
	c.until("a piece is written", func() bool { return len(c.pieceFiles("*")) > before })
	return func(rest []byte) error {
		_, err := w.Write(rest)
		w.CloseWithError(err)
		return <-done
	}
}

// These scripts include some of those for one machine, since a job must behave the same.
func TestClusterScripts(t *testing.T) {
	c := newCluster(t, "abc")
	params := scriptParams(t, "MOTLEY_TOKEN="+c.Token)
	params.Files = append(must(filepath.Glob("testdata/cluster/*.txtar")), "testdata/output.txtar", "testdata/sandbox.txtar",
		"testdata/formats.txtar", "testdata/builtins.txtar", "testdata/skip.txtar", "testdata/streaming.txtar")
	params.Files = append(params.Files, must(filepath.Glob("testdata/flows/*.txtar"))...)
	testscript.Run(t, params)
}
