package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/peer"
)

// callTimeout is how long a manager may take over a call. Checking files can be slow.
const callTimeout = time.Hour

// A Conn makes calls to a cluster's manager.
type Conn struct {
	token     auth.Token
	tls       *tls.Config
	transport *http.Transport
	carrier   http.RoundTripper // that, unless the manager is in this process
	good      atomic.Int32      // the index of the address that last worked
}

// NewConn returns a Conn that shows the secret in token, and a node's certificate
// if it is given one.
func NewConn(token auth.Token, identity ...tls.Certificate) *Conn {
	c := &Conn{token: token, tls: token.Cluster.ClientConfig()}
	c.tls.ServerName, c.tls.Certificates = auth.ManagerName, identity
	c.transport = &http.Transport{
		DialTLSContext:        func(ctx context.Context, _, _ string) (net.Conn, error) { return c.Dial(ctx, "http/1.1") },
		MaxIdleConnsPerHost:   16,
		IdleConnTimeout:       time.Minute,
		ResponseHeaderTimeout: callTimeout,
	}
	c.carrier = c.transport
	return c
}

// Close closes the connections that are not in use.
func (c *Conn) Close() { c.transport.CloseIdleConnections() }

// Address returns the manager's address that last worked.
func (c *Conn) Address() string { return c.token.Addresses[c.good.Load()] }

// An UnreachableError reports that no address had the manager, so nothing was sent.
type UnreachableError struct{ Causes []error }

func (e *UnreachableError) Error() string {
	return "cannot reach the manager at " + errors.Join(e.Causes...).Error()
}

// Dial connects to the first address that has the manager.
func (c *Conn) Dial(ctx context.Context, protocol string) (net.Conn, error) {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: peer.DialTimeout, KeepAlive: 5 * time.Second}, Config: c.tls.Clone()}
	dialer.Config.NextProtos = []string{protocol}
	first, unreachable := int(c.good.Load()), new(UnreachableError)
	for i := range c.token.Addresses {
		i = (first + i) % len(c.token.Addresses)
		conn, err := dialer.DialContext(ctx, "tcp", c.token.Addresses[i])
		if err == nil {
			c.good.Store(int32(i))
			return conn, nil
		}
		unreachable.Causes = append(unreachable.Causes, fmt.Errorf("%s: %w", c.token.Addresses[i], peer.Cause(err)))
	}
	return nil, unreachable
}

// RoundTrip sends a request for any path to the manager, with the token.
func (c *Conn) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.URL.Scheme, req.URL.Host, req.Host = "https", auth.ManagerName, ""
	if c.token.Secret != "" {
		req.Header.Set("Authorization", "Bearer "+c.token.Encode())
	}
	return c.carrier.RoundTrip(req)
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
	resp, err := c.RoundTrip(req)
	if _, unsent := errors.AsType[*UnreachableError](err); unsent || ctx.Err() != nil && err != nil {
		return out, err
	} else if err != nil {
		return out, fmt.Errorf("lost the connection to the manager: %w", peer.Cause(err))
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return out, readRefusal(resp)
	}
	decoder := json.NewDecoder(resp.Body)
	decoder.UseNumber() // which keeps a query's large integers exact
	err = decoder.Decode(&out)
	return out, err
}

func readRefusal(resp *http.Response) *Error {
	var body struct {
		Detail string
		Errors []struct{ Location, Message string } // in a call that was not valid
	}
	if json.NewDecoder(resp.Body).Decode(&body) != nil {
		body.Detail = "the manager answered " + resp.Status
	}
	for _, e := range body.Errors {
		body.Detail += fmt.Sprintf("; %s: %s", e.Location, e.Message)
	}
	return &Error{resp.StatusCode, body.Detail}
}
