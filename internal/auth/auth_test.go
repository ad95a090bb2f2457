package auth

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestTokens(t *testing.T) {
	token := NewToken("cluster", []string{"10.0.0.1:7420", "[::1]:7420"})
	text := token.Encode()
	if got, err := ParseToken(" " + text[:30] + "\r\n" + text[30:] + "\n"); err != nil || !reflect.DeepEqual(got, token) {
		t.Errorf("got %v, %v", got, err)
	}
	for size := range len(text) {
		if _, err := ParseToken(text[:size]); err == nil {
			t.Errorf("%d characters passed for the token", size)
		}
	}
}

func TestATicketOpensOneThing(t *testing.T) {
	key, pass := []byte("key"), Pass{"ann", 3, time.Unix(1000, 0)}
	ticket := pass.Ticket(key, ReadPiece, "p")
	if got, err := ReadTicket(ticket, key, ReadPiece, "p"); err != nil || got != pass {
		t.Errorf("got %v, %v", got, err)
	}
	refused := func(_ Pass, err error) bool { return err != nil }
	if !refused(ReadTicket(ticket, []byte("other"), ReadPiece, "p")) || !refused(ReadTicket(ticket, key, WritePieces, "p")) ||
		!refused(ReadTicket(ticket, key, ReadPiece, "q")) || !refused(ReadTicket(strings.Replace(ticket, "1000", "9000", 1), key, ReadPiece, "p")) {
		t.Error("a ticket served for something else")
	}
}
