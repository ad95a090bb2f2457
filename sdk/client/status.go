package client

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"net"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/peer"
)

// ClusterStatus is a cluster at one moment.
type ClusterStatus = api.ClusterStatus

// Status describes the manager, the nodes, the running jobs and the data's safety.
func (c *Client) Status(ctx context.Context) (ClusterStatus, error) {
	return call(ctx, c, api.GetClusterStatus, api.None{})
}

// Authority returns what another program needs in order to call the manager: an address
// that works from here, and the certificate of the CA that the token names, as PEM.
func (c *Client) Authority(ctx context.Context) (address string, certificate []byte, err error) {
	conn, err := c.conn.Dial(ctx, "http/1.1")
	if err != nil {
		return "", nil, err
	}
	defer conn.Close()
	chain := conn.(*tls.Conn).ConnectionState().PeerCertificates
	return c.conn.Address(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: chain[len(chain)-1].Raw}), nil
}

// Reach checks that a node's data port can be reached from here, and is that node's.
func (c *Client) Reach(ctx context.Context, node Node) error {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: peer.DialTimeout}, Config: c.cluster.ClientConfig()}
	dialer.Config.ServerName = node.ID.Host()
	conn, err := dialer.DialContext(ctx, "tcp", node.Address)
	if err != nil {
		return peer.Cause(err)
	}
	_ = conn.Close() // the handshake has told all
	return nil
}
