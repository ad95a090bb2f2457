package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
)

// tokenPrefix holds the format's version.
const tokenPrefix = "motley1_"

// A Token is all that a person or a new machine needs to reach a cluster.
type Token struct {
	Cluster   Cluster
	Secret    string
	Addresses []string // of the managers
}

// NewToken returns a token with a new secret.
func NewToken(cluster Cluster, addresses []string) Token {
	return Token{cluster, rand.Text(), addresses}
}

// Encode returns t as one word. It is not called String, so that no log
// prints it by accident.
func (t Token) Encode() string {
	body := strings.Join(append([]string{string(t.Cluster), t.Secret}, t.Addresses...), " ")
	return tokenPrefix + base64.RawURLEncoding.EncodeToString([]byte(checksum(body)+" "+body))
}

func checksum(text string) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(text))) }

// ParseToken reads what Encode wrote. It ignores white space, which copying from
// a terminal or a mail may add.
func ParseToken(text string) (Token, error) {
	encoded, ok := strings.CutPrefix(strings.Join(strings.Fields(text), ""), tokenPrefix)
	if !ok {
		return Token{}, errors.New("not a Motley token, which starts with " + tokenPrefix)
	}
	decoded, err := base64.RawURLEncoding.DecodeString(encoded)
	sum, body, _ := strings.Cut(string(decoded), " ")
	fields := strings.Fields(body)
	if err != nil || sum != checksum(body) || len(fields) < 3 {
		return Token{}, errors.New("the token is cut short or mistyped")
	}
	return Token{Cluster(fields[0]), fields[1], fields[2:]}, nil
}

// Hash returns what a manager keeps in place of the secret.
func (t Token) Hash() string {
	sum := sha256.Sum256([]byte(t.Secret))
	return hex.EncodeToString(sum[:])
}

// ID returns a name for t that is no secret.
func (t Token) ID() string { return t.Hash()[:12] }
