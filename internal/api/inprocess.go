package api

import (
	"bytes"
	"crypto/tls"
	"io"
	"net/http"

	"github.com/motley/motley/internal/auth"
)

// InProcess returns a Conn to the manager's own handler. Its calls are checked as any others are.
func InProcess(handler http.Handler, token auth.Token) *Conn {
	return &Conn{token: token, handler: handlerCarrier{handler}}
}

type handlerCarrier struct{ http.Handler }

func (h handlerCarrier) RoundTrip(r *http.Request) (*http.Response, error) {
	r.TLS = new(tls.ConnectionState)
	answer := &answer{header: http.Header{}, status: http.StatusOK}
	h.ServeHTTP(answer, r)
	return &http.Response{StatusCode: answer.status, Status: http.StatusText(answer.status), Body: io.NopCloser(answer)}, nil
}

// An answer keeps what a handler writes.
type answer struct {
	bytes.Buffer
	header http.Header
	status int
}

func (a *answer) Header() http.Header    { return a.header }
func (a *answer) WriteHeader(status int) { a.status = status }
