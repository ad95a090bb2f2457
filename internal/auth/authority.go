// Package auth holds what lets the parts of a cluster trust each other: its
// certificate authority, the tokens that people and new nodes hold, and the
// tickets that open a node's data port.
package auth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/motley/motley/internal/durable"
)

const (
	// backdating lets a machine whose clock is behind accept a new certificate.
	backdating = 24 * time.Hour

	forEver = 100 * 365 * 24 * time.Hour
)

// A Key is the private key of a node or of an authority.
type Key struct{ *ecdsa.PrivateKey }

// OpenKey reads the key at path, or creates one there.
func OpenKey(path string) (Key, error) {
	der, err := openPEM(path, "EC PRIVATE KEY", 0o600, func() ([]byte, error) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, err
		}
		return x509.MarshalECPrivateKey(key)
	})
	if err != nil {
		return Key{}, err
	}
	key, err := x509.ParseECPrivateKey(der)
	if err != nil {
		return Key{}, fmt.Errorf("%s: %w", path, err)
	}
	return Key{key}, nil
}

func openPEM(path, kind string, mode fs.FileMode, create func() ([]byte, error)) ([]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		der, err := create()
		if err != nil {
			return nil, err
		}
		return der, durable.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), mode)
	}
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(text); block != nil {
		return block.Bytes, nil
	}
	return nil, fmt.Errorf("%s is damaged", path)
}

// Fingerprint returns the name of a public key.
func Fingerprint(key crypto.PublicKey) string {
	der, _ := x509.MarshalPKIXPublicKey(key) // TLS accepts no key that this refuses
	sum := sha256.Sum256(der)
	return hex.EncodeToString(sum[:16])
}

// SelfSigned returns a certificate that proves only who holds k.
func (k Key) SelfSigned() (tls.Certificate, error) {
	t := template("Motley node", forEver)
	der, err := x509.CreateCertificate(rand.Reader, t, t, k.Public(), k)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: k.PrivateKey}, err
}

func template(name string, lifetime time.Duration) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: now.Add(-backdating),
		NotAfter:  now.Add(lifetime),
		KeyUsage:  x509.KeyUsageDigitalSignature,
	}
}

// An Authority is a cluster's root of trust.
type Authority struct {
	key         Key
	certificate *x509.Certificate
}

// OpenAuthority reads ca.key and ca.pem in dir, or creates them.
func OpenAuthority(dir string) (*Authority, error) {
	key, err := OpenKey(filepath.Join(dir, "ca.key"))
	if err != nil {
		return nil, err
	}
	der, err := openPEM(filepath.Join(dir, "ca.pem"), "CERTIFICATE", 0o644, func() ([]byte, error) {
		t := template("Motley cluster "+Fingerprint(key.Public()), forEver)
		t.IsCA, t.BasicConstraintsValid, t.MaxPathLenZero, t.KeyUsage = true, true, true, x509.KeyUsageCertSign
		return x509.CreateCertificate(rand.Reader, t, t, key.Public(), key)
	})
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil || !key.PublicKey.Equal(certificate.PublicKey) {
		return nil, fmt.Errorf("ca.pem in %s is not the certificate of ca.key", dir)
	}
	return &Authority{key, certificate}, nil
}

// Cluster returns the name by which others know a.
func (a *Authority) Cluster() Cluster { return Cluster(Fingerprint(a.key.Public())) }

// Issue returns a chain that makes the holder of key the server of these host
// names and IP addresses.
func (a *Authority) Issue(key crypto.PublicKey, lifetime time.Duration, hosts ...string) ([][]byte, error) {
	t := template(hosts[0], lifetime)
	t.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			t.IPAddresses = append(t.IPAddresses, ip)
		} else {
			t.DNSNames = append(t.DNSNames, host)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, t, a.certificate, key, a.key)
	return [][]byte{der, a.certificate.Raw}, err
}

// Secret returns a secret that is fixed for each purpose, and tells nothing of
// any other.
func (a *Authority) Secret(purpose string) []byte {
	seed, _ := a.key.Bytes() // fails only for a curve that OpenKey does not use
	return sign(seed, purpose)
}

func sign(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}
