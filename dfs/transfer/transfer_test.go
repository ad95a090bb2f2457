package transfer

import (
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/motley/motley/dfs/store"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestRevocationCutsOffATransfer(t *testing.T) {
	authority, key := must(auth.OpenAuthority(t.TempDir())), []byte("key")
	var gate peer.Gate
	gate.Open(peer.Terms{Key: key})
	mux := http.NewServeMux()
	Serve(mux, &gate, must(store.Open(store.Config{Disks: []string{t.TempDir()}, StatePath: filepath.Join(t.TempDir(), "s"), LimitBytes: 1 << 30, ReserveBytes: 1})))
	server := httptest.NewUnstartedServer(mux)
	server.TLS = &tls.Config{GetCertificate: authority.Renewing(time.Hour, peer.ID("n").Host())}
	server.StartTLS()
	defer server.Close()

	c, pass := Client{Peers: peer.NewClient(authority.Cluster())}, auth.Pass{Holder: "ann", Expires: time.Now().Add(time.Hour)}
	p := layout.Piece{ID: layout.NewIntentID().NewPiece(), Node: peer.Peer{ID: "n", Address: server.Listener.Addr().String()}}
	p.Node.Ticket = pass.Ticket(key, auth.WritePieces, string(p.ID.Intent()))
	must(c.Write(t.Context(), p, strings.NewReader(strings.Repeat("x", layout.MaxBlockSize)), layout.MaxBlockSize))

	p.Node.Ticket = pass.Ticket(key, auth.ReadPiece, string(p.ID))
	r := must(c.Read(t.Context(), p, 0, layout.MaxBlockSize))
	defer r.Close()
	must(r.Read(make([]byte, 1)))
	gate.Revoke("ann")
	if n, err := io.Copy(io.Discard, r); err == nil {
		t.Errorf("%d more bytes came", n)
	}

	if p.Node.ID = "impostor"; func() error { _, err := c.Read(t.Context(), p, 0, 1); return err }() == nil || !c.Peers.Suspect("impostor") {
		t.Error("one node passed for another")
	}
}
