package peer

import (
	"context"
	"crypto"
	"crypto/tls"
	"errors"
	"net"

	"github.com/motley/motley/internal/auth"
)

// A node that has not reached a manager since it started has no certificate from its
// cluster. But its ID names its key.

// ErrStranger reports a data port that does not have the key of the node that was sought.
var ErrStranger = errors.New("something else answers there")

// IDOf returns the ID of the node that has key.
func IDOf(key crypto.PublicKey) ID { return ID(auth.Fingerprint(key)) }

// KeyAt returns the key that the data port at address holds.
func KeyAt(ctx context.Context, address string) (crypto.PublicKey, error) {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: DialTimeout}, Config: &tls.Config{InsecureSkipVerify: true}}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, Cause(err)
	}
	defer conn.Close()
	return conn.(*tls.Conn).ConnectionState().PeerCertificates[0].PublicKey, nil
}

// NewClientByKey returns a Client that knows each node by its key alone.
func NewClientByKey() *Client {
	return newClient(&tls.Config{MinVersion: tls.VersionTLS13, InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		if IDOf(state.PeerCertificates[0].PublicKey).Host() != state.ServerName {
			return ErrStranger
		}
		return nil
	}})
}
