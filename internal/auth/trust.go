package auth

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"sync"
	"time"
)

// ManagerName is the name in a manager's certificate, whatever its address.
const ManagerName = "manager.motley"

// NameOfManager returns the name that only one manager has in its certificate.
func NameOfManager(id string) string { return id + "." + ManagerName }

// A Cluster is the fingerprint of an authority's key. It is all that a client
// needs in order to trust that cluster's servers.
type Cluster string

// ErrOtherCluster reports a server that the cluster's authority does not vouch for.
var ErrOtherCluster = errors.New("the server belongs to another cluster")

// ClientConfig trusts the servers of c, and no others.
func (c Cluster) ClientConfig() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		// The root is not known until the server sends it, so verify does the usual checks.
		InsecureSkipVerify: true,
		VerifyConnection:   c.verify,
	}
}

func (c Cluster) verify(state tls.ConnectionState) error {
	chain := state.PeerCertificates
	root := chain[len(chain)-1]
	if Cluster(Fingerprint(root.PublicKey)) != c || state.ServerName == "" {
		return ErrOtherCluster
	}
	roots := x509.NewCertPool()
	roots.AddCert(root)
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, DNSName: state.ServerName})
	return err
}

// Renewing returns a tls.Config.GetCertificate that issues a new certificate for
// hosts whenever half of the last one's lifetime has passed.
func (a *Authority) Renewing(lifetime time.Duration, hosts ...string) func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	var (
		mu      sync.Mutex
		current *tls.Certificate
		renewAt time.Time
	)
	return func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Now().Before(renewAt) {
			return current, nil
		}
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, err
		}
		chain, err := a.Issue(key.Public(), lifetime, hosts...)
		if err != nil {
			return nil, err
		}
		// Round drops the monotonic clock, which stands still while a machine sleeps.
		current, renewAt = &tls.Certificate{Certificate: chain, PrivateKey: key}, time.Now().Round(0).Add(lifetime/2)
		return current, nil
	}
}
