package auth

import (
	"crypto/hmac"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"
)

// TicketLifetime is the longest that a ticket is valid.
const TicketLifetime = time.Hour

// A Right is what a ticket allows.
type Right string

// The rights, each over one subject.
const (
	ReadPiece   Right = "read"    // the piece
	WritePieces Right = "write"   // of the intent
	ReadShuffle Right = "shuffle" // of the job
	Manage      Right = "manage"  // what a node keeps for its managers
)

// A Pass says to whom tickets are given, and for how long.
type Pass struct {
	Holder  string // a token's or a node's ID
	Epoch   int64  // of the manager
	Expires time.Time
}

// ticketFormat starts with its version.
const ticketFormat = "1 %s %d %d"

// Ticket returns a ticket for the node that has key.
func (p Pass) Ticket(key []byte, right Right, subject string) string {
	claims := fmt.Sprintf(ticketFormat, p.Holder, p.Epoch, p.Expires.Unix())
	return claims + ":" + base64.RawURLEncoding.EncodeToString(sign(key, claims+" "+string(right)+" "+subject))
}

// ReadTicket returns the pass behind a genuine ticket. The caller must check
// that it still holds.
func ReadTicket(ticket string, key []byte, right Right, subject string) (Pass, error) {
	var p Pass
	var expires int64
	claims, _, _ := strings.Cut(ticket, ":")
	_, err := fmt.Sscanf(claims, ticketFormat, &p.Holder, &p.Epoch, &expires)
	if p.Expires = time.Unix(expires, 0); err != nil || len(key) == 0 || !hmac.Equal([]byte(ticket), []byte(p.Ticket(key, right, subject))) {
		return Pass{}, errors.New("no valid ticket for this request")
	}
	return p, nil
}
