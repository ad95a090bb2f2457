package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/sdk/client"
)

// keepKey puts the recovery key in the file "key".
func (c testCluster) keepKey() { c.write("key", c.run("manager key --data manager")) }

func (c testCluster) loseManager() {
	c.Kill(rig.Manager)
	c.check(os.RemoveAll(c.path(rig.Manager)))
}

func (c testCluster) awaitCopies(count int) (copies []client.CatalogCopy) {
	c.t.Helper()
	c.until("the copies are current", func() bool {
		status := must(c.Status(c.t.Context()))
		copies = status.Copies
		return len(copies) == count && !slices.ContainsFunc(copies, func(c client.CatalogCopy) bool {
			return status.Now.Sub(c.Time).Minutes() > 1 || !c.Time.Equal(copies[0].Time)
		})
	})
	return copies
}

func TestTheNodesRebuildALostManager(t *testing.T) {
	c := newCluster(t, "abcd")
	c.keepKey()
	ann := must(c.CreateToken(t.Context(), client.TokenSpec{Role: "user", Name: "ann"}))
	data := randomBytes(3 * blockSize)
	c.put("/a secret name", "rs-2-1", data)
	copies, nodes := c.awaitCopies(3), must(c.Nodes(t.Context()))
	if said, _ := c.Command(t.Context(), "doctor").CombinedOutput(); !bytes.Contains(said, []byte("newest copy of the catalog is 0s old")) {
		t.Errorf("the doctor says %s", said)
	}
	kept := c.path(copies[0].Node, "catalog.backup")
	if sealed := must(os.ReadFile(kept)); bytes.Contains(sealed, []byte("secret")) || bytes.Contains(sealed, []byte("SQLite")) {
		t.Error("a node can read its copy")
	}
	bystander := nodes[slices.IndexFunc(nodes, func(n client.Node) bool {
		return !slices.ContainsFunc(copies, func(c client.CatalogCopy) bool { return c.Node == n.Name })
	})]
	c.until("the node with no copy knows where they are", func() bool {
		state := string(must(os.ReadFile(c.path(bystander.Name, "node.json"))))
		return !slices.ContainsFunc(nodes, func(n client.Node) bool { return !strings.Contains(state, n.Address) })
	})
	restore := "manager restore --data manager --key key --node " + bystander.Address
	c.refuses(strings.Replace(restore, "manager --key", "drill --key", 1), "is running at")

	// The nodes too start again, and one copy is damaged.
	c.loseManager()
	c.Kill(letters("abcd")...)
	c.check(os.Truncate(kept, must(os.Stat(kept)).Size()-1))
	for _, n := range nodes {
		before := len(c.log(n.Name))
		c.check(c.Relaunch(n.Name))
		c.until("the node listens", func() bool { return strings.Contains(c.log(n.Name)[before:], "still trying") })
	}
	c.run(restore)
	c.refuses(restore, "into a new --data folder")
	c.check(c.StartRestored(t.Context()))
	c.await("ready", "abcd")
	c.expect("/a secret name", data)
	login := c.Command(t.Context(), "login", ann.Text, "--at", must(c.Managers(t.Context()))[0].Addresses[0])
	login.Env = append(login.Env, configVariable+"="+t.TempDir())
	c.check(login.Run())
}

func TestARestoredManagerDeletesNothingUntilConfirmed(t *testing.T) {
	c := newCluster(t, "a")
	c.keepKey()
	data := randomBytes(1000)
	c.put("/kept", "", data)
	c.put("/removed", "", data[1:])
	c.run("backup saved")
	c.put("/later", "", data[2:])
	c.awaitCopies(1)
	c.loseManager()

	saved := must(os.ReadFile(c.path("saved")))
	c.write("cut", string(saved[:len(saved)-1]))
	c.write("mistyped", strings.Replace(string(must(os.ReadFile(c.path("key")))), "1_", "1_0", 1))
	c.refuses("manager restore --data manager --key key cut", "damaged or cut short")
	c.refuses("manager restore --data manager --key key key", "not a Motley backup")
	c.refuses("manager restore --data manager --key mistyped saved", "mistyped")
	c.run("backup restore --data manager --key key saved")
	c.check(c.StartRestored(t.Context()))
	c.await("ready", "a")
	c.expect("/kept", data)
	c.refuses("fs stat /later", "no such")
	if said, _ := c.Command(t.Context(), "doctor").Output(); !bytes.Contains(said, []byte("motley backup confirm")) {
		t.Errorf("the doctor says %s", said)
	}

	c.run("fs rm --purge /removed")
	c.put("/new", "", data[3:])
	c.until("stock has been taken", func() bool { return must(c.Nodes(t.Context()))[0].UnknownPieces == 1 })
	c.run("fs fsck --verify")
	if pieces := c.pieceFiles("a"); len(pieces) != 4 {
		t.Errorf("%d pieces are left of 4", len(pieces))
	}
	c.awaitCopies(1)
	c.run("manager restore --data other --key key a/catalog.before-restore.backup")
	if !bytes.Contains(must(os.ReadFile(c.path("other", "catalog.db"))), []byte("/later")) {
		t.Error("the node has not kept its newer copy")
	}
	c.run("backup confirm")
	c.until("the removed file's piece has gone, and the later one's is kept", func() bool { return len(c.pieceFiles("a")) == 3 })
}

// A manager that cannot trust its folder must stop, name the cause, and leave the nodes' copies to restore from.
func TestAManagerRefusesAFolderThatItCannotTrust(t *testing.T) {
	c := newCluster(t, "a")
	c.keepKey()
	c.refuses("manager --data manager --listen 127.0.0.1:0", "in use by another process")
	stop := func() {
		c.check(c.Signal(rig.Manager, syscall.SIGTERM))
		c.check(c.Exit(rig.Manager))
	}
	data := randomBytes(1000)
	c.put("/early", "", data)
	stop()
	c.check(os.CopyFS(c.path("old"), os.DirFS(c.path(rig.Manager))))
	c.check(c.Restart(t.Context(), rig.Manager))
	c.await("ready", "a")
	c.awaitCopies(1)               // after which its files stay put
	c.copyRunningManager("behind") // as if it had lost the end of its log
	c.put("/late", "", data[1:])
	c.awaitCopies(1)
	node := must(c.Nodes(t.Context()))[0]
	stop()
	c.check(c.Relaunch("a"))
	c.check(os.Rename(c.path(rig.Manager), c.path("good")))

	flip := func(pattern string, at func(data []byte) int) {
		path := must(filepath.Glob(c.path(rig.Manager, pattern)))[0]
		data := must(os.ReadFile(path))
		data[at(data)] ^= 1
		c.check(os.WriteFile(path, data, 0o600))
	}
	for _, fault := range []struct {
		folder string
		spoil  func()
		want   string
	}{
		{"old", func() {}, "has served a newer catalog"},
		{"behind", func() {}, "has served a newer catalog"},
		{"good", func() { flip("catalog.db", func(data []byte) int { return bytes.Index(data, []byte("/late")) }) }, "the catalog is damaged"},
		{"good", func() { flip("log/jetstream/*/streams/*/msgs/*.blk", func(data []byte) int { return len(data) - 20 }) }, "the log is damaged"},
		{"good", func() { c.check(os.RemoveAll(c.path(rig.Manager, "log"))) }, "the log is damaged"},
		{"good", func() { c.write("manager/manager.json", `{"version": 2}`) }, "has format version 2"},
	} {
		c.check(os.CopyFS(c.path(rig.Manager), os.DirFS(c.path(fault.folder))))
		fault.spoil()
		c.refuses("manager --data manager", fault.want)
		c.check(os.RemoveAll(c.path(rig.Manager)))
	}
	c.run("manager restore --data manager --key key old/catalog.db --node " + node.Address)
	c.check(c.StartRestored(t.Context()))
	c.await("ready", "a")
	c.expect("/early", data)
	c.expect("/late", data[1:])
	stop()
	c.check(os.Remove(c.path(rig.Manager, "catalog.db")))
	c.refuses("manager --data manager", "catalog.db is missing")
	c.refuses("manager restore --data manager --key key old/catalog.db", "into a new --data folder")
}

func TestAnOldFolderDeletesNothingWhileTheCopiesAreAway(t *testing.T) {
	c := newCluster(t, "abcd", "--verbose")
	var keepers []string
	for _, kept := range c.awaitCopies(3) {
		keepers = append(keepers, kept.Node)
	}
	bystander := slices.DeleteFunc(letters("abcd"), func(n string) bool { return slices.Contains(keepers, n) })[0]
	c.until("it knows that others have the copies", func() bool {
		return strings.Contains(string(must(os.ReadFile(c.path(bystander, "node.json")))), `"copies": [`)
	})
	data := randomBytes(3 * blockSize)
	finish := c.stream("/f", "replica-4", data[:2*blockSize+1])
	c.copyRunningManager("old")
	c.check(finish(data[2*blockSize+1:]))
	pieces := c.pieceFiles(bystander)
	c.Kill(append(keepers, rig.Manager)...)

	c.check(errors.Join(os.Rename(c.path(rig.Manager), c.path("good")), os.Rename(c.path("old"), c.path(rig.Manager))))
	c.check(c.Restart(t.Context(), rig.Manager))
	c.await("ready", bystander)
	// To the old catalog the upload is open, so ending it makes strays of its pieces.
	must(api.Do(t.Context(), c.connTo(rig.Manager), api.CloseUpload, api.Upload{Intent: layout.PieceID(filepath.Base(pieces[0])).Intent()}))
	c.until("it would have deleted them", func() bool { return strings.Contains(c.log(rig.Manager), "deletion put off") })

	c.check(c.Relaunch(keepers[0]))
	if c.Exit(rig.Manager) == nil {
		t.Error("the old manager has not failed")
	}
	c.check(errors.Join(os.RemoveAll(c.path(rig.Manager)), os.Rename(c.path("good"), c.path(rig.Manager))))
	c.Kill(keepers[0])
	c.check(c.Restart(t.Context(), rig.Manager))
	c.await("ready", bystander)
	c.expect("/f", data)
}

// copyRunningManager copies its folder as a snapshot of the disk would.
func (c testCluster) copyRunningManager(to string) {
	c.check(c.Signal(rig.Manager, syscall.SIGSTOP))
	c.check(os.CopyFS(c.path(to), os.DirFS(c.path(rig.Manager))))
	c.check(c.Signal(rig.Manager, syscall.SIGCONT))
}
