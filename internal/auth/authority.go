// Package auth holds what lets the parts of a cluster trust each other: its
// certificate authority, the tokens that people and new nodes hold, and the
// tickets that open a node's data port.
package auth

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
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
	Key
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
	der, err := x509.CreateCertificate(rand.Reader, t, a.certificate, key, a.Key)
	return [][]byte{der, a.certificate.Raw}, err
}
