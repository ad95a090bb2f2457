package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/retry"
)

// callTimeout is how long a manager may take over a call. Checking files can be slow.
const callTimeout = time.Hour

// The headers that lead a caller to the leader. Addresses are separated by spaces.
const (
	// ManagersHeader comes with every answer, and has the addresses of all managers.
	ManagersHeader = "Motley-Managers"

	// LeaderHeader comes from a manager that does not lead, and so has done nothing. It
	// has the leader's addresses, or NoLeader.
	LeaderHeader = "Motley-Leader"
	NoLeader     = "none"
)

// KeyHeader names a call. If it has made its change, a call with the same key makes none for an hour.
const KeyHeader = "Idempotency-Key"

type headerKey struct{}

// WithHeader returns a context whose calls carry some headers.
func WithHeader(ctx context.Context, header http.Header) context.Context {
	return context.WithValue(ctx, headerKey{}, header)
}

// A Conn makes calls to whichever of a cluster's managers leads.
type Conn struct {
	token   auth.Token
	tls     *tls.Config
	book    addressBook
	named   atomic.Pointer[string] // the last ManagersHeader
	line    atomic.Pointer[line]
	handler http.RoundTripper // in its place, if the manager is in this process
}

// NewConn returns a Conn that shows the secret in token, and a certificate if it is given one.
func NewConn(token auth.Token, identity ...tls.Certificate) *Conn {
	c := &Conn{token: token, tls: token.Cluster.ClientConfig()}
	c.tls.ServerName, c.tls.Certificates = auth.ManagerName, identity
	c.book.prefer(token.Addresses...)
	c.line.Store(c.newLine())
	return c
}

// Only makes c accept no manager but the one with an ID. It comes before any call.
func (c *Conn) Only(id string) *Conn {
	c.tls.ServerName = auth.NameOfManager(id)
	return c
}

// A line is the connections to one manager.
type line struct {
	*http.Transport
	address atomic.Pointer[string] // that it last dialled
}

func (c *Conn) newLine() *line {
	l := new(line)
	l.Transport = &http.Transport{
		DialTLSContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, address, err := c.dial(ctx, "h2", "http/1.1")
			if err == nil {
				l.address.Store(&address)
			}
			return conn, err
		},
		MaxIdleConnsPerHost:   16,
		IdleConnTimeout:       time.Minute,
		ResponseHeaderTimeout: callTimeout,
		// Pings tell a slow call from a manager that has stopped or been cut off.
		ForceAttemptHTTP2: true,
		HTTP2:             &http.HTTP2Config{SendPingTimeout: 3 * time.Second, PingTimeout: 10 * time.Second},
	}
	return l
}

// Close lets go of the connections. Calls that are under way go on, and later ones connect anew.
func (c *Conn) Close() { c.line.Swap(c.newLine()).CloseIdleConnections() }

// Address returns the manager's address that last worked.
func (c *Conn) Address() string { return c.book.all()[0] }

// Managers returns the addresses that the managers last gave as theirs, if any have answered.
func (c *Conn) Managers() []string {
	if named := c.named.Load(); named != nil {
		return strings.Fields(*named)
	}
	return nil
}

// Learn adds addresses at which a manager may be, to be tried after the others.
func (c *Conn) Learn(addresses ...string) { c.book.shun(without(addresses, c.book.all())...) }

// RoundTrip sends a request for any path to the leader, with the token.
func (c *Conn) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.URL.Scheme, req.URL.Host, req.Host = "https", auth.ManagerName, ""
	if c.token.Secret != "" {
		req.Header.Set("Authorization", "Bearer "+c.token.Encode())
	}
	if c.handler != nil {
		return c.handler.RoundTrip(req)
	}
	header, _ := req.Context().Value(headerKey{}).(http.Header)
	maps.Copy(req.Header, header)
	unreachable := &UnreachableError{Excuse: "the manager that leads cannot be reached"}
	for range 3 {
		l := c.line.Load()
		resp, err := l.RoundTrip(req)
		if err != nil || c.fromLeader(resp, l) {
			return resp, err
		}
		if resp.StatusCode == http.StatusServiceUnavailable {
			unreachable.Excuse = readRefusal(resp).Error()
		}
		_ = resp.Body.Close() // it has told all
		if req.GetBody != nil {
			req.Body, _ = req.GetBody() // which reads from memory
		} else if req.Body != nil && req.Body != http.NoBody {
			break
		}
	}
	return nil, unreachable
}

// fromLeader learns from an answer, and turns to another manager if it is not the leader's.
func (c *Conn) fromLeader(resp *http.Response, l *line) bool {
	if named := resp.Header.Get(ManagersHeader); named != "" {
		c.named.Store(&named)
		c.Learn(strings.Fields(named)...)
	}
	leader := resp.Header.Get(LeaderHeader)
	if leader == "" {
		return true
	}
	if c.line.Load() == l { // or else another call has done this
		if leader != NoLeader {
			c.book.prefer(strings.Fields(leader)...)
		}
		c.book.shun(*l.address.Load()) // which the leader may have too, as it has loopback
		c.Close()
	}
	return false
}

// Shun makes the next call try the other addresses first.
func (c *Conn) Shun() {
	c.book.shun(c.Address())
	c.Close()
}

// Do makes a call, once. A refusal is an *Error.
func Do[In, Out any](ctx context.Context, c *Conn, call Call[In, Out], in In) (out Out, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, call.Path(), bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	req.Header.Set("Content-Type", "application/json")
	answer, err := c.send(req)
	if err != nil {
		return out, err
	}
	defer answer.Close()
	decoder := json.NewDecoder(answer)
	decoder.UseNumber() // which keeps a query's large integers exact
	err = decoder.Decode(&out)
	return out, err
}

// Insist makes a repeatable call until it is answered. It waits for managers that are
// electing a leader, but not for an address at which there is none.
func Insist[In, Out any](ctx context.Context, c *Conn, call Call[In, Out], in In, patience time.Duration) (out Out, err error) {
	err = retry.For(ctx, patience, func() (again bool, err error) {
		out, err = Do(ctx, c, call, in)
		refusal, refused := errors.AsType[*Error](err)
		return c.Managers() != nil && (!refused || refusal.Status == http.StatusServiceUnavailable), err
	})
	return out, err
}

// Get returns what the manager serves at a path. A refusal is an *Error.
func (c *Conn) Get(ctx context.Context, path string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, path, http.NoBody)
	if err != nil {
		return nil, err
	}
	return c.send(req)
}

func (c *Conn) send(req *http.Request) (io.ReadCloser, error) {
	resp, err := c.RoundTrip(req)
	if _, unsent := errors.AsType[*UnreachableError](err); unsent || req.Context().Err() != nil && err != nil {
		return nil, err
	} else if err != nil {
		return nil, lostConnection(err)
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		return nil, readRefusal(resp)
	}
	return resp.Body, nil
}

func lostConnection(err error) error {
	return fmt.Errorf("lost the connection to the manager: %w", peer.Cause(err))
}

func readRefusal(resp *http.Response) error {
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		return lostConnection(err)
	}
	var body struct {
		Detail string
		Errors []struct{ Location, Message string } // in a call that was not valid
	}
	if json.Unmarshal(text, &body) != nil {
		body.Detail = "the manager answered " + resp.Status
	}
	for _, e := range body.Errors {
		body.Detail += fmt.Sprintf("; %s: %s", e.Location, e.Message)
	}
	return &Error{resp.StatusCode, body.Detail}
}

// Refuse answers a request that is no Call with an error, as a Call would.
func Refuse(w http.ResponseWriter, err error) {
	refusal, ok := errors.AsType[*Error](err)
	if !ok {
		refusal = &Error{Status: http.StatusServiceUnavailable, Detail: err.Error()}
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(refusal.Status)
	_ = json.NewEncoder(w).Encode(refusal) // the caller may have gone
}
