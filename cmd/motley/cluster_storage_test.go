package main

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/sdk/client"
)

func damage(path string) {
	data := must(os.ReadFile(path))
	data[len(data)/2] ^= 1
	must(0, os.WriteFile(path, data, 0o600))
}

func TestEveryPairOfBadPiecesIsRepaired(t *testing.T) {
	c := newCluster(t, "abcde")
	data := randomBytes(3 * blockSize)
	for damaged := range 5 {
		for missing := range 5 {
			if name := fmt.Sprint("/", damaged, missing); damaged != missing {
				c.put(name, "rs-3-2", data)
				pieces := c.stripes(name)[0].Pieces
				damage(c.pieceFile(pieces[damaged]))
				c.check(os.Remove(c.pieceFile(pieces[missing])))
				c.expect(name, data)
			}
		}
	}
	c.awaitHealth(true)
	c.awaitTidy()

	c.put("/lost", "rs-3-2", data)
	for _, p := range c.stripes("/lost")[0].Pieces[:3] {
		damage(c.pieceFile(p))
	}
	c.refuses("fs get /lost lost", "too few pieces can be read")
	c.refuses("fs fsck --verify", "1 file cannot be read now")
	c.refuses("run --reduce count -i dfs:/lost", "input dfs:/lost: too few pieces can be read")
	if _, err := os.Stat(c.path("lost")); err == nil {
		t.Error("a failed get left a file")
	}
	c.put("/lost", "rs-3-2", data)
	c.expect("/lost", data)
}

func TestScrubbingRebuildsEachPieceAsItWas(t *testing.T) {
	c := newCluster(t, "")
	c.join("abcde", "--scrub-period", "1s")
	sizes := []int{0, 1, blockSize, 3*blockSize - 1, 3 * blockSize, 3*blockSize + 1}
	for _, size := range sizes {
		c.put(fmt.Sprint("/", size), "rs-3-2", randomBytes(size))
	}
	blocks := func() (all [][]byte) {
		for _, size := range sizes {
			for _, s := range c.stripes(fmt.Sprint("/", size)) {
				slices.SortFunc(s.Pieces, func(a, b layout.Piece) int { return a.Block - b.Block })
				for _, p := range s.Pieces {
					file, _ := os.ReadFile(c.pieceFile(p)) // it may have just been replaced
					all = append(all, file[:min(int64(len(file)), s.BlockSize(p.Block))])
				}
			}
		}
		return all
	}
	original := blocks()
	for _, node := range letters("abcde") {
		for _, path := range c.pieceFiles(node) {
			c.check(os.Truncate(path, 0))
		}
		c.until("the blocks are as they were", func() bool { return slices.EqualFunc(blocks(), original, bytes.Equal) })
		c.awaitTidy()
	}
}

func TestPiecesFollowTheNodes(t *testing.T) {
	c := newCluster(t, "a", "--repair-after", "0s")
	data := randomBytes(64 * blockSize)
	c.put("/f", "", data)
	c.refuses("fs set-policy /f rs-3-2", "needs 5 storage nodes, one for each piece, and the cluster has 1")
	holds := func(node string, least int) func() bool {
		return func() bool { return len(c.pieceFiles(node)) >= least }
	}

	c.join("bc")
	c.until("the default is topped up", holds("*", 3*64))
	c.join("d")
	c.until("a new node has its share", holds("d", 16))
	c.join("e", "--storage", "0")

	c.Kill("a")
	for _, node := range letters("bcd") {
		c.until("a dead node's pieces are replaced", holds(node, 64))
	}
	c.check(c.Restart(t.Context(), "a"))
	c.await("ready", "a")
	c.refuses("node remove b", "still holds")
	c.run("node drain b")
	c.awaitHealth(false)
	c.awaitTidy()
	if c.expect("/f", data); len(c.pieceFiles("b"))+len(c.pieceFiles("e")) > 0 {
		t.Error("a drained node, or one with no storage, has pieces")
	}

	c.run("node remove b")
	if c.Exit("b") == nil || !strings.Contains(string(must(os.ReadFile(c.path("b.log")))), "has been removed") {
		t.Error("a removed node was not told so")
	}
	c.run("node drain c --detach")
	c.until("the drain says what blocks it", func() bool { return strings.Contains(c.run("node show c"), "nowhere to go") })
}

func TestANodeDiesWhileAPolicyChanges(t *testing.T) {
	c := newCluster(t, "", "--repair-after", "0s")
	c.join("abcdef", "--background-io", "4MB")
	data := randomBytes(30 * blockSize)
	c.put("/f", "replica-2", data)
	c.run("fs set-policy /f rs-3-2 --detach")
	c.until("new pieces are being written", func() bool { return len(c.pieceFiles("*")) > 2*30 })
	c.Kill("c")
	c.check(os.RemoveAll(c.path("c")))
	for _, policy := range []string{"rs-3-2", "rs-3-2", "replica-3"} {
		c.expect("/f", data)
		c.run("fs set-policy /f " + policy)
	}
	c.expect("/f", data)
	c.awaitTidy()
}

func TestAnUploadOutlastsItsManagerAndANode(t *testing.T) {
	c := newCluster(t, "abcde")
	data := randomBytes(20 * blockSize)
	c.put("/before", "", data[:1000])
	finish := c.stream("/f", "rs-3-2", data[:7*blockSize])
	c.run("node drain b --detach")
	c.Kill("b")
	c.check(c.Restart(t.Context(), rig.Manager))
	c.check(finish(data[7*blockSize:]))
	c.expect("/before", data[:1000])
	c.expect("/f", data)

	// The pieces that had no node are made once there is one.
	c.join("f")
	c.awaitHealth(true)
	c.expect("/f", data)
}

func TestAWriteNeedsAQuorum(t *testing.T) {
	c := newCluster(t, "abc")
	c.Kill("a")
	c.await("down", "a")
	c.put("/f", "", randomBytes(1000))
	if out := c.run("fs fsck"); !strings.Contains(out, "degraded  1 of 2") {
		t.Errorf("fsck said %s", out)
	}
	c.check(c.Restart(t.Context(), "b", "--advertise", "127.0.0.1:1"))
	c.await("unreachable", "b")
	c.refuses("fs put local dfs:/g", "node b: the manager cannot reach its data port at 127.0.0.1:1")
	join := strings.TrimSpace(c.run("token create --role agent"))
	c.refuses("agent --data x --listen 127.0.0.1:0 --advertise 127.0.0.1:1 --join "+join, "cannot reach its data port at 127.0.0.1:1")
	c.refuses("agent --data x --listen 127.0.0.1:0 --name c --join "+join, "another node is called c")
	c.refuses("agent --data c", "in use by another process")
}

func TestADiskFailsAlone(t *testing.T) {
	c := newCluster(t, "a")
	for _, disk := range []string{"disk1", "disk2"} {
		c.check(os.Mkdir(c.path(disk), 0o700))
	}
	c.join("b", "--disk", c.path("disk1"), "--disk", c.path("disk2"))
	data := randomBytes(12 * blockSize)
	c.put("/f", "replica-2", data)
	failing, other := "disk1", "disk2"
	if len(c.pieceFiles(failing)) == 0 {
		failing, other = other, failing
	}
	kept := c.pieceFiles(other)
	c.check(os.Rename(c.path(failing), c.path("unmounted")))
	c.check(os.Mkdir(c.path(failing), 0o700))
	c.until("the other disk has every piece", func() bool { return len(c.pieceFiles(other)) == 12 })
	if slices.ContainsFunc(kept, func(path string) bool { return !slices.Contains(c.pieceFiles(other), path) }) {
		t.Error("the good disk's pieces were replaced")
	}
	c.until("the failure is shown", func() bool { return strings.Contains(c.run("node show b"), failing+": failed") })
	c.awaitHealth(true)
	c.Kill("a")
	c.expect("/f", data)
	c.Kill("b")
	c.refuses("agent --data b", failing+": not the disk that was here before")
	c.refuses("agent --data b --disk missing", "is it mounted?")
}

func TestAnEmptyManagerDeletesNothing(t *testing.T) {
	c := newCluster(t, "a")
	c.put("/f", "", randomBytes(1000))
	c.Kill(rig.Manager, "a")
	for _, name := range []string{"log", "catalog.db", "catalog.db-wal", "catalog.db-shm", "admin.token"} {
		c.check(os.RemoveAll(c.path(rig.Manager, name)))
	}
	c.check(os.Remove(c.path("a", "catalog.mark"))) // or else the manager would stop
	c.Rig = must(rig.Start(t.Context(), c.Binary, c.Dir))
	defer c.Close()
	c.refuses("agent --data a", "this manager does not know this node")
	c.join("a")
	c.until("the piece is reported", func() bool { return must(c.Nodes(t.Context()))[0].UnknownPieces == 1 })
	if len(c.pieceFiles("a")) != 1 {
		t.Error("the piece was deleted")
	}
}

func TestTheTrashIsEmptiedInTime(t *testing.T) {
	c := newCluster(t, "ab", "--trash", "1s")
	c.put("/d/f", "", randomBytes(1000))
	c.check(c.Remove(t.Context(), client.Removal{Path: "/d", Recursive: true}))
	c.awaitTidy()
	c.refuses("fs restore /d", "not in the trash")
}
