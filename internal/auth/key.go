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
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

// A Key is the private key of a node or of an authority.
type Key struct{ *ecdsa.PrivateKey }

// OpenKey reads the key at path, or creates one there.
func OpenKey(path string) (Key, error) {
	return openKey(path, func() (*ecdsa.PrivateKey, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) })
}

// Save keeps k at path, unless another key is there.
func (k Key) Save(path string) error {
	saved, err := openKey(path, func() (*ecdsa.PrivateKey, error) { return k.PrivateKey, nil })
	if err == nil && saved.Cluster() != k.Cluster() {
		err = fmt.Errorf("%s is the key of another cluster; use a new --data folder", path)
	}
	return err
}

func openKey(path string, create func() (*ecdsa.PrivateKey, error)) (Key, error) {
	der, err := openPEM(path, "EC PRIVATE KEY", 0o600, func() ([]byte, error) {
		key, err := create()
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

// recoveryPrefix holds the format's version.
const recoveryPrefix = "motleykey1_"

// RecoveryKey returns an authority's key as one word, which can be copied by hand.
func (k Key) RecoveryKey() string {
	digits := hex.EncodeToString(k.scalar())
	return recoveryPrefix + digits + checksum(digits)
}

// ParseRecoveryKey reads what RecoveryKey wrote, in either case and with any white space.
func ParseRecoveryKey(text string) (Key, error) {
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	digits, ok := strings.CutPrefix(text, recoveryPrefix)
	if !ok {
		return Key{}, errors.New("not a recovery key, which starts with " + recoveryPrefix)
	}
	scalar, _ := hex.DecodeString(digits) // the comparison below finds any fault
	key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar[:min(len(scalar), 32)])
	if err != nil || (Key{key}).RecoveryKey() != text {
		return Key{}, errors.New("the recovery key is cut short or mistyped")
	}
	return Key{key}, nil
}

func (k Key) scalar() []byte {
	scalar, _ := k.Bytes() // fails only for a curve that we do not use
	return scalar
}

// Fingerprint returns the name of a public key.
func Fingerprint(key crypto.PublicKey) string {
	der, _ := x509.MarshalPKIXPublicKey(key) // TLS accepts no key that this refuses
	sum := sha256.Sum256(der)
	return hex.EncodeToString(sum[:16])
}

// Cluster returns the name of the cluster whose authority has k.
func (k Key) Cluster() Cluster { return Cluster(Fingerprint(k.Public())) }

// SelfSigned returns a certificate that proves only who holds k.
func (k Key) SelfSigned() (tls.Certificate, error) {
	t := template("Motley node", forEver)
	der, err := x509.CreateCertificate(rand.Reader, t, t, k.Public(), k)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: k.PrivateKey}, err
}

// Secret returns a secret that is fixed for each purpose, and tells nothing of
// any other.
func (k Key) Secret(purpose string) []byte { return sign(k.scalar(), purpose) }

// TicketKey returns the key with which a node checks the tickets of k's cluster.
func (k Key) TicketKey(node string) []byte { return k.Secret("tickets of " + node) }

func sign(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}
