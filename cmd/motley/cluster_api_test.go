package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
)

func TestCallsPastALimitAreRefusedByName(t *testing.T) {
	c := newCluster(t, "", "--call-rate", "2")
	ctx, conn := t.Context(), c.connTo(rig.Manager)
	c.until("a call is refused", func() bool {
		_, err := api.Do(ctx, conn, api.WhoAmI, api.None{})
		return err != nil && strings.Contains(err.Error(), "limit of 2 a second")
	})
	token, _ := c.token(api.User, "ann", 0) // for which the client has waited its turn

	// The answer comes though the body never does.
	body, never := io.Pipe()
	defer never.Close()
	req := must(http.NewRequestWithContext(ctx, http.MethodPost, api.SubmitJob.Path(), body))
	req.ContentLength = 257 << 20
	resp, err := api.NewConn(must(auth.ParseToken(token))).RoundTrip(req)
	c.check(err)
	defer resp.Body.Close()
	if said := string(must(io.ReadAll(resp.Body))); !strings.Contains(said, "limit of 256 MiB") {
		t.Errorf("a huge request got %s", said)
	}
}

func TestACallWithAKeyChangesNothingTwice(t *testing.T) {
	c := newCluster(t, "")
	keyed := api.WithHeader(t.Context(), http.Header{api.KeyHeader: {"one"}})
	for range 2 {
		c.run("fs mkdir /folder")
		c.check(c.Restart(t.Context(), rig.Manager))
		must(api.Do(keyed, c.connTo(rig.Manager), api.Remove, api.Removal{Path: "/folder", Recursive: true}))
	}
	c.run("fs stat /folder")
}

func TestANodeOfAnotherProtocolIsToldSo(t *testing.T) {
	c := newCluster(t, "")
	token, _ := c.token(api.Agent, "", 0)
	conn := api.NewConn(must(auth.ParseToken(token)), must(must(auth.OpenKey(c.path("node.key"))).SelfSigned()))
	hello := api.Hello{Machine: api.Machine{Name: "n", Rack: "r", Address: c.Addresses()[0], Cores: 1, MemoryBytes: 1}}
	for version, want := range map[int]string{api.OldestProtocol - 1: "upgrade the agent", api.Protocol + 1: "upgrade the managers first"} {
		ctx := api.WithHeader(t.Context(), http.Header{api.ProtocolHeader: {fmt.Sprintf(api.ProtocolFormat, version, version)}})
		refusedWith(t, second(api.Do(ctx, conn, api.SayHello, hello)), want)
	}
}
