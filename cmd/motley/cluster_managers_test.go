package main

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/durable"
	"github.com/motley/motley/internal/layout"
	managers "github.com/motley/motley/manager/group"
	"github.com/motley/motley/sdk/client"
)

func (c testCluster) leader() string { return must(c.Leader(c.t.Context())) }

// connTo returns an admin's connection that knows only of one manager.
func (c testCluster) connTo(manager string) *api.Conn {
	token := must(auth.ParseToken(c.Token))
	token.Addresses = []string{must(durable.Load[managers.State](c.path(manager, "manager.json"))).Listen}
	conn := api.NewConn(token)
	c.t.Cleanup(conn.Close)
	return conn
}

func TestWorkOutlastsAnyLeader(t *testing.T) {
	c := newCluster(t, "ab")
	want := c.putUnsorted("")
	c.check(c.AddManagers(t.Context(), "m2", "m3"))
	c.run("node ls") // from which the command learns of the managers that its token lacks
	id := c.detach(longSort)
	c.writeSlowFlow("dfs:/numbers")
	var waiting errgroup.Group
	for _, args := range []string{fmt.Sprint("job wait ", id), "flow run slow.yaml"} {
		waiting.Go(func() error { return second(c.try(args)) })
	}
	c.until("the workflow has begun", func() bool { return ask(t, c.Client, "SELECT count(*) FROM runs") == "[[1]]" })

	c.awaitTasks(id, 1)
	c.run("fs mkdir /acknowledged")
	killed, began := c.leader(), time.Now()
	c.Kill(killed)
	c.await("ready", "ab")
	t.Logf("%s after the leader was killed, another had the nodes", time.Since(began))
	c.run("fs stat /acknowledged")
	c.check(c.Restart(t.Context(), killed))
	c.check(c.AwaitManagers(t.Context()))

	// A paused leader wakes up believing that it still leads, with calls in its sockets.
	paused := c.leader()
	stale := c.connTo(paused)
	must(api.Do(t.Context(), stale, api.WhoAmI, api.None{}))
	began = time.Now()
	c.check(c.Signal(paused, syscall.SIGSTOP))
	c.run("fs mv /acknowledged /moved")
	c.await("ready", "ab")
	t.Logf("%s after the leader was paused, another had the nodes", time.Since(began))
	answers := make(chan error, 2)
	go func() {
		_, err := api.Do(t.Context(), stale, api.GetFile, api.Path{Path: "/acknowledged"})
		answers <- err
	}()
	go func() {
		_, err := api.Do(t.Context(), stale, api.Move, api.Rename{From: "/acknowledged", To: "/late"})
		answers <- err
	}()
	c.check(c.Signal(paused, syscall.SIGCONT))
	for range 2 {
		if <-answers == nil {
			t.Error("the deposed leader has answered from its old catalog")
		}
	}
	c.check(c.AwaitManagers(t.Context()))
	c.refuses("fs stat /late", "no such")
	c.finish(id, want)
	if c.check(waiting.Wait()); c.run("fs cat /numbers/part-*") != numbers(30) {
		t.Error("the workflow's output is wrong")
	}
}

func TestManagersAreReplacedWithNothingLost(t *testing.T) {
	c := newCluster(t, "a")
	data := randomBytes(1000)
	c.put("/first", "", data)
	states := func() (all []string) {
		for _, m := range must(c.Managers(t.Context())) {
			all = append(all, m.State)
		}
		slices.Sort(all)
		return all
	}
	c.check(c.JoinManager(t.Context(), "m2"))
	c.until("the second stands by", func() bool { return slices.Equal(states(), []string{api.Leading, api.StandingBy}) })
	c.refuses("doctor", "problem")
	c.check(c.AddManagers(t.Context(), "m3"))
	c.put("/second", "", data)
	c.refuses("manager remove "+must(durable.Load[managers.State](c.path(c.leader(), "manager.json"))).Name, "leads")
	c.refuses("manager remove nobody", "no manager is called")

	// Every manager of the first day goes, so that the node and the client must have learnt of the later ones.
	first := must(durable.Load[managers.State](c.path(rig.Manager, "manager.json"))).Name
	c.run("node ls")
	c.Kill(rig.Manager)
	c.check(c.JoinManager(t.Context(), "m4"))
	c.until("the fourth stands by", func() bool { return slices.Contains(states(), api.StandingBy) })
	c.run("manager remove " + first)
	c.check(c.AwaitManagers(t.Context()))
	c.check(c.Restart(t.Context(), "a"))
	c.await("ready", "a")
	c.put("/third", "", data)
	c.check(c.Restart(t.Context(), rig.Manager))
	if c.Exit(rig.Manager) == nil || !strings.Contains(c.log(rig.Manager), "has been removed") {
		t.Error("a removed manager has not said so")
	}

	// One that has lost its catalog fetches another, and with one fewer the leader goes on alone.
	followers := slices.DeleteFunc([]string{"m2", "m3", "m4"}, func(m string) bool { return m == c.leader() })
	c.Kill(followers[0])
	c.check(os.Remove(c.path(followers[0], "catalog.db")))
	c.check(os.RemoveAll(c.path(followers[0], "catalog.db-wal")))
	c.check(c.Restart(t.Context(), followers[0]))
	c.check(c.AwaitManagers(t.Context()))
	c.run("manager remove " + followers[1])
	c.until("one leads alone", func() bool { return slices.Equal(states(), []string{api.Leading, api.StandingBy}) })
	c.Kill(followers...)
	c.await("ready", "a")
	for _, name := range []string{"/first", "/second", "/third"} {
		c.expect(name, data)
	}
}

func (c testCluster) log(process string) string {
	return string(must(os.ReadFile(c.path(process + ".log"))))
}

func TestEveryProcessRestartsInTurn(t *testing.T) {
	c := newCluster(t, "abc")
	c.check(c.AddManagers(t.Context(), "m2", "m3"))
	c.await("ready", "abc")
	want := c.putUnsorted("rs-2-1")
	before := c.stripes("/in")
	id := c.detach(longSort)
	c.awaitTasks(id, 1)
	order := slices.DeleteFunc([]string{rig.Manager, "m2", "m3"}, func(m string) bool { return m == c.leader() })
	for _, name := range append(order, c.leader(), "a", "b", "c") {
		c.check(c.Signal(name, syscall.SIGTERM))
		c.check(c.Exit(name))
		c.check(c.Restart(t.Context(), name))
		c.check(c.AwaitManagers(t.Context()))
		c.await("ready", "abc")
	}
	c.finish(id, want)
	same := func(a, b client.Stripe) bool {
		return slices.EqualFunc(a.Pieces, b.Pieces, func(p, q layout.Piece) bool { return p.ID == q.ID })
	}
	if !slices.EqualFunc(before, c.stripes("/in"), same) {
		t.Error("pieces have moved")
	}
}

func TestAFollowerSendsCallersOnAndCatchesUp(t *testing.T) {
	c := newCluster(t, "a")
	ctx := t.Context()
	c.check(c.AddManagers(ctx, "m2", "m3"))
	leader := c.leader()
	followers := slices.DeleteFunc([]string{rig.Manager, "m2", "m3"}, func(m string) bool { return m == leader })

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(c.path(rig.Manager, "ca.pem"))))
	web := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	for path, want := range map[string]string{"/healthz": "ok", "/readyz": "not ready", "/metrics": "does not lead", "/": "<html"} {
		c.until("a follower answers "+path, func() bool {
			resp, err := web.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, "https://"+c.connTo(followers[0]).Address()+path, nil)))
			c.check(err)
			defer resp.Body.Close()
			return strings.Contains(string(must(io.ReadAll(resp.Body))), want)
		})
	}
	if greeting, _ := io.ReadAll(must(c.connTo(leader).Dial(ctx, managers.LogProtocol))); len(greeting) > 0 {
		t.Errorf("the log said %q to an admin", greeting)
	}

	// So much changes while one is away that the log no longer has it all, and the node needs new snapshots.
	c.Kill(followers[0])
	conn, last := c.connTo(followers[1]), ""
	intent := must(api.Insist(ctx, conn, api.OpenUpload, api.PolicyChange{Path: "/"}, time.Minute))
	for batch := range 36 {
		commit := api.Commit{Intent: intent.ID}
		for range api.MaxBatch {
			last = fmt.Sprint("/", batch, "/", strings.Repeat(rand.Text(), 9))
			commit.Folders = append(commit.Folders, last+"/"+strings.Repeat("x", 200))
		}
		must(api.Insist(ctx, conn, api.CommitUpload, commit, time.Minute))
	}
	before := len(c.log(followers[0]))
	c.check(c.Restart(ctx, followers[0]))
	c.until("it has fetched the catalog", func() bool { return strings.Contains(c.log(followers[0])[before:], "catalog fetched") })

	// With all three lost, the node's copy has everything.
	c.keepKey()
	c.awaitCopies(1)
	node := must(c.Nodes(ctx))[0]
	c.Kill("m2", "m3")
	c.loseManager()
	c.run("manager restore --data manager --key key --node " + node.Address)
	c.check(c.StartRestored(ctx))
	c.run("fs stat " + last)
}
