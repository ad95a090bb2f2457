package peer

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/motley/motley/internal/auth"
)

func TestTicketsGoByTheManagersClockAndEpoch(t *testing.T) {
	var gate Gate
	key, now := []byte("key"), time.Now()
	gate.Open(Terms{Key: key, Epoch: 2, Skew: -24 * time.Hour})
	gate.Revoke("bob")
	for pass, want := range map[auth.Pass]int{
		{Holder: "ann", Epoch: 2, Expires: now.Add(-23 * time.Hour)}: http.StatusOK,
		{Holder: "ann", Epoch: 2, Expires: now.Add(-25 * time.Hour)}: http.StatusForbidden,
		{Holder: "ann", Epoch: 1, Expires: now}:                      http.StatusForbidden,
		{Holder: "bob", Epoch: 2, Expires: now}:                      http.StatusForbidden,
	} {
		w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
		r.Header.Set("Authorization", "Ticket "+pass.Ticket(key, auth.ReadPiece, "p"))
		gate.Guard(auth.ReadPiece, func(*http.Request) string { return "p" }, func(http.ResponseWriter, *http.Request) {})(w, r)
		if w.Code != want {
			t.Errorf("%+v: got %d %s", pass, w.Code, w.Body)
		}
	}
}
