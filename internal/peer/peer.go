// Package peer names the nodes of a cluster, and reaches their data ports.
package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/motley/motley/internal/auth"
)

// An ID names a node. In a cluster it is the fingerprint of the node's key, so
// it outlasts a change of name or address.
type ID string

// Host returns the name in the node's certificate.
func (id ID) Host() string { return string(id) + ".node.motley" }

// A Peer is a node, and the means to ask one thing of it.
type Peer struct {
	ID      ID     `json:"id"`
	Name    string `json:"name,omitempty"`
	Rack    string `json:"rack,omitempty"`
	Address string `json:"address,omitempty"`
	Ticket  string `json:"ticket,omitempty"`
}

const (
	// DialTimeout is how long a machine may take to accept a connection.
	DialTimeout = 5 * time.Second

	// stallTimeout is how long a connection may carry nothing. It has to cover
	// syncing a block to a busy disk.
	stallTimeout = 30 * time.Second

	// suspicion is how long a node that failed is the last to be asked.
	suspicion = time.Minute
)

// A Client makes requests to the nodes of one cluster.
type Client struct {
	transport *http.Transport
	failed    sync.Map // from ID to time.Time
}

type addressKey struct{}

// NewClient returns a Client that trusts the nodes of cluster.
func NewClient(cluster auth.Cluster) *Client { return newClient(cluster.ClientConfig()) }

func newClient(trust *tls.Config) *Client {
	return &Client{transport: &http.Transport{
		// This also keeps to HTTP/1.1, which moves bulk data twice as fast as HTTP/2.
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			conn, err := (&net.Dialer{Timeout: DialTimeout}).DialContext(ctx, network, ctx.Value(addressKey{}).(string))
			if err != nil {
				return nil, err
			}
			return impatient{conn}, nil
		},
		TLSClientConfig:     trust,
		TLSHandshakeTimeout: 2 * DialTimeout,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     stallTimeout / 2,
		DisableCompression:  true,
	}}
}

// Close closes the connections that are not in use.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// An impatient connection fails once it has stalled in both directions.
type impatient struct{ net.Conn }

func (c impatient) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout)) // if this fails, so does the read
	return c.Conn.Read(p)
}

func (c impatient) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(p)
}

// Do sends p a request with a body of size bytes, and returns that of its answer.
func (c *Client) Do(ctx context.Context, p Peer, method, path string, body io.Reader, size int64) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(context.WithValue(ctx, addressKey{}, p.Address), method, "https://"+p.ID.Host()+path, body)
	if err != nil {
		return nil, err
	}
	req.ContentLength = size
	req.Header.Set("Authorization", "Ticket "+p.Ticket)
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		if ctx.Err() == nil {
			c.failed.Store(p.ID, time.Now())
		}
		return nil, p.Blame(err)
	}
	c.failed.Delete(p.ID)
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		reason, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<10)) // as much as there is
		return nil, p.Blame(errors.New(strings.TrimSpace(string(reason))))
	}
	return resp.Body, nil
}

// Suspect reports whether a node recently failed to answer.
func (c *Client) Suspect(id ID) bool {
	at, failed := c.failed.Load(id)
	return failed && time.Since(at.(time.Time)) < suspicion
}

// Blame names p as the place of err.
func (p Peer) Blame(err error) error {
	return fmt.Errorf("node %s at %s: %w", p.Name, p.Address, Cause(err))
}

// Cause strips a network error of the addresses that it repeats.
func Cause(err error) error {
	if errors.Is(err, io.EOF) {
		return errors.New("the connection was closed")
	}
	if outer, ok := errors.AsType[*net.OpError](err); ok {
		return outer.Err
	}
	return err
}
