package main

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/dfs/transfer"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/sdk/client"
)

func (c testCluster) token(role api.Role, name string, seconds int64) (string, *client.Client) {
	text := must(c.CreateToken(c.t.Context(), client.TokenSpec{Role: role, Name: name, Seconds: seconds})).Text
	return text, must(client.New(text))
}

func refusedWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a refusal with %q", err, want)
	}
}

func second[T any](_ T, err error) error { return err }

func TestTheManagersPortRefusesBadCredentials(t *testing.T) {
	c := newCluster(t, "a")
	ctx, admin := t.Context(), must(auth.ParseToken(c.Token))
	as := func(token auth.Token) *api.Conn { return api.NewConn(token) }
	refusedWith(t, second(api.Do(ctx, as(auth.Token{Cluster: admin.Cluster, Addresses: admin.Addresses}), api.ListNodes, api.None{})), "needs a token")
	refusedWith(t, second(api.Do(ctx, as(auth.NewToken(admin.Cluster, admin.Addresses)), api.ListNodes, api.None{})), "does not know the token")
	refusedWith(t, second(api.Do(ctx, as(auth.NewToken("another", admin.Addresses)), api.ListNodes, api.None{})), "belongs to another cluster")

	brief, _ := c.token(api.Agent, "", 1)
	c.until("the token expires", func() bool {
		return strings.Contains(second(api.Do(ctx, as(must(auth.ParseToken(brief))), api.ListNodes, api.None{})).Error(), "expired")
	})
	c.refuses("agent --data x --listen 127.0.0.1:0 --join "+brief, "the token expired")

	userToken, user := c.token(api.User, "ann", 0)
	_, viewer := c.token(api.Viewer, "", 0)
	_, joiner := c.token(api.Agent, "", 0)
	c.refuses("agent --data x --listen 127.0.0.1:0 --join "+userToken, "role agent, not user")
	refusedWith(t, second(joiner.Nodes(ctx)), "only for joining")
	refusedWith(t, viewer.MakeFolder(ctx, "/v"), "role user, not viewer")
	refusedWith(t, second(user.CreateToken(ctx, client.TokenSpec{Role: api.Admin})), "role admin, not user")
	refusedWith(t, user.SetMode(ctx, "a", api.Paused), "role admin, not user")

	c.refuses("token revoke admin", "would leave no admin")

	// NATS says nothing to a key that is not a member's.
	stranger := must(must(auth.OpenKey(c.path("stranger.key"))).SelfSigned())
	for _, conn := range []*api.Conn{as(admin), api.NewConn(admin, stranger)} {
		if greeting, _ := io.ReadAll(must(conn.Dial(ctx, api.BusProtocol))); len(greeting) > 0 {
			t.Errorf("the bus said %q", greeting)
		}
		refusedWith(t, second(conn.Get(ctx, "/managers/catalog")), "only for the cluster's managers")
	}
	refusedWith(t, second(user.Backup(ctx)), "role admin, not user")
	for _, token := range []string{c.Token, userToken, must(c.CreateToken(ctx, client.TokenSpec{Role: api.Agent})).Text} {
		c.refuses("manager --data y --listen 127.0.0.1:0 --join "+token, "needs a token with the role manager")
	}

	// Revocation ends a call that is waiting.
	c.run("node pause a")
	job := must(user.Submit(ctx, client.JobSpec{Output: "/ann", JobOptions: client.JobOptions{Tasks: 1}}))
	refusedWith(t, second(viewer.Cancel(ctx, job.ID)), "role user")
	waited := make(chan error)
	go func() { waited <- second(user.Wait(ctx, job.ID, nil)) }()
	c.run("token revoke ann")
	refusedWith(t, <-waited, "revoked")

	c.check(filepath.WalkDir(c.Dir, func(path string, entry fs.DirEntry, err error) error {
		if secret := strings.HasSuffix(path, ".key") || strings.HasSuffix(path, ".token") || strings.HasSuffix(path, ".db"); secret && must(entry.Info()).Mode() != 0o600 {
			t.Errorf("others can read %s", path)
		}
		return err
	}))
}

func TestADataPortRefusesBadTickets(t *testing.T) {
	c := newCluster(t, "ab")
	ctx := t.Context()
	c.put("/f", "", randomBytes(2*blockSize))
	c.run("fs share /f")
	peers := peer.NewClient(must(auth.ParseToken(c.Token)).Cluster)
	pieces := transfer.Client{Peers: peers}
	read := func(p layout.Piece) error {
		r, err := pieces.Read(ctx, p, 0, 1)
		if err != nil {
			return err
		}
		return errors.Join(second(io.ReadAll(r)), r.Close())
	}
	locate := func(as *client.Client) []client.Stripe {
		return must(gather(as.Stripes(ctx, must(as.Stat(ctx, "/f")))))
	}
	refusesSoon := func(p layout.Piece, want string) {
		c.until("a ticket is refused as "+want, func() bool { err := read(p); return err != nil && strings.Contains(err.Error(), want) })
	}

	_, ann := c.token(api.User, "ann", 0)
	stripes := locate(ann)
	good := stripes[0].Pieces[0]
	c.check(read(good))
	for _, ticket := range []string{"", stripes[0].Pieces[1].Node.Ticket, stripes[1].Pieces[0].Node.Ticket, strings.Replace(good.Node.Ticket, " 1 ", " 2 ", 1)} {
		bad := good
		bad.Node.Ticket = ticket
		refusedWith(t, read(bad), "no valid ticket")
	}
	refusedWith(t, second(pieces.Write(ctx, good, strings.NewReader("x"), 1)), "no valid ticket")
	refusedWith(t, second(peers.Do(ctx, good.Node, http.MethodPost, "/v1/shuffle/1", nil, 0)), "no valid ticket")

	for _, method := range []string{http.MethodGet, http.MethodPut} {
		for _, path := range []string{wire.CopyPath, wire.DirectoryPath} {
			refusedWith(t, second(peers.Do(ctx, good.Node, method, path, nil, 0)), "no valid ticket")
		}
	}

	c.run("token revoke ann")
	refusesSoon(good, "revoked")
	old := locate(c.Client)[0].Pieces[0]
	c.check(c.Restart(t.Context(), rig.Manager))
	refusesSoon(old, "before the manager's last start")
}

func TestCertificatesRenewAndANodeMayMove(t *testing.T) {
	c := newCluster(t, "a", "--certificate-lifetime", "12s")
	data := randomBytes(1000)
	c.put("/f", "", data)
	expiry := func(address string) time.Time {
		conn := must((&tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}}).DialContext(t.Context(), "tcp", address))
		defer conn.Close()
		return conn.(*tls.Conn).ConnectionState().PeerCertificates[0].NotAfter
	}
	node, manager := must(c.Nodes(t.Context()))[0].Address, must(auth.ParseToken(c.Token)).Addresses[0]
	nodeFirst, managerFirst := expiry(node), expiry(manager)
	c.until("both have new certificates", func() bool { return expiry(node).After(nodeFirst) && expiry(manager).After(managerFirst) })

	c.Kill("a")
	last := time.Now().Add(12 * time.Second)
	c.until("every certificate has expired", func() bool { return time.Now().After(last) })
	c.check(c.Restart(t.Context(), "a", "--advertise", "localhost"))
	c.await("ready", "a")
	if got := c.run("fs cat /f"); got != string(data) || !strings.HasPrefix(must(c.Nodes(t.Context()))[0].Address, "localhost:") {
		t.Error("the node is not back at its new address")
	}
}

func TestAnyHTTPClientCanUseTheAPI(t *testing.T) {
	c := newCluster(t, "")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(c.path(rig.Manager, "ca.pem"))))
	web := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	for _, call := range [][4]string{
		{http.MethodGet, "/openapi.json", "", `"/v1/jobs/submit"`},
		{http.MethodPost, "/v1/files/get", `{"path": "/"}`, `"folder":true`},
		{http.MethodPost, "/v1/jobs/submit", `{"output": "/o", "reducers": 99999}`, `body.reducers`},
	} {
		req := must(http.NewRequestWithContext(t.Context(), call[0], "https://"+must(auth.ParseToken(c.Token)).Addresses[0]+call[1], strings.NewReader(call[2])))
		req.Header.Set("Authorization", "Bearer "+c.Token)
		resp, err := web.Do(req)
		c.check(err)
		if body := must(io.ReadAll(resp.Body)); !strings.Contains(string(body), call[3]) {
			t.Errorf("%s gave %.300s", call[1], body)
		}
		resp.Body.Close()
	}
}

func TestDevStartsAndStopsACluster(t *testing.T) {
	w := newWorkspace(t)
	cmd := exec.CommandContext(t.Context(), "motley", "dev", "--nodes", "3")
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	token, found := "", false
	for !found && lines.Scan() {
		_, token, found = strings.Cut(lines.Text(), tokenVariable+"=")
	}
	nodes := must(must(client.New(token)).Nodes(t.Context()))
	if len(nodes) != 3 || nodes[0].Cores <= nodes[2].Cores || nodes[0].Rack == nodes[2].Rack {
		t.Errorf("the nodes are %+v", nodes)
	}
	must(0, errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()))
	w.waitUntil("the agents have gone", func() bool { return second(new(net.Dialer).DialContext(t.Context(), "tcp", nodes[0].Address)) != nil })
}
