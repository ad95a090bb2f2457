package auth

import (
	"bytes"
	"encoding/hex"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func FuzzATokenIsReadRightOrRefused(f *testing.F) {
	f.Add([]byte("secret"), uint8(0), "")
	f.Add([]byte("secret"), uint8(30), "\r\n")
	f.Add([]byte{0}, uint8(12), "AAAA")
	f.Fuzz(func(t *testing.T, secret []byte, at uint8, typed string) {
		token := Token{"cluster", "S" + hex.EncodeToString(secret), []string{"10.0.0.1:7420", "[::1]:7420"}}
		text := token.Encode()
		i := int(at) % len(text)
		for _, changed := range []string{text[:i] + typed + text[i:], text[:i] + typed + text[i+1:], text[:i] + typed} {
			if got, err := ParseToken(changed); err == nil && !reflect.DeepEqual(got, token) || err != nil && changed == text {
				t.Errorf("%q gives %v, %v", changed, got, err)
			}
		}
	})
}

func FuzzOnlyTheTicketThatWasGivenPasses(f *testing.F) {
	key, pass := []byte("key"), Pass{"ann", 3, time.Unix(1000, 0)}
	given := pass.Ticket(key, ReadPiece, "p")
	f.Add(given, key, string(ReadPiece), "p")
	f.Add(given, key, string(WritePieces), "p")
	f.Add("1 ann +3 1000"+given[len("1 ann 3 1000"):], key, string(ReadPiece), "p")
	f.Add(Pass{}.Ticket(nil, ReadPiece, "p"), []byte{}, string(ReadPiece), "p")
	f.Fuzz(func(t *testing.T, ticket string, otherKey []byte, right, subject string) {
		// HMAC pads a key with zeros.
		genuine := ticket == given && bytes.Equal(bytes.TrimRight(otherKey, "\x00"), key) && Right(right) == ReadPiece && subject == "p"
		if got, err := ReadTicket(ticket, otherKey, Right(right), subject); err == nil && (!genuine || got != pass) || err != nil && genuine && len(otherKey) == len(key) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func FuzzParseRecoveryKey(f *testing.F) {
	key, err := OpenKey(filepath.Join(f.TempDir(), "key"))
	if err != nil {
		f.Fatal(err)
	}
	text := key.RecoveryKey()
	if got, err := ParseRecoveryKey(" " + strings.ToUpper(text[:40]) + "\r\n" + text[40:]); err != nil || got.Cluster() != key.Cluster() {
		f.Fatalf("a key copied by hand gave %v", err)
	}
	for _, seed := range []string{text, text[:len(text)-1], text + "0", recoveryPrefix, recoveryPrefix + strings.Repeat("0", 72)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := ParseRecoveryKey(text); err == nil && !strings.EqualFold(got.RecoveryKey(), strings.Join(strings.Fields(text), "")) {
			t.Errorf("%q passed for another key", text)
		}
	})
}
