package cluster

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/manager/dashboard"
)

// A Site is a name of an admin's own for the manager, with a certificate that browsers trust.
type Site struct{ Host, CertificateFile, KeyFile string }

// withDashboard gives the dashboard whatever is not for the API.
func withDashboard(calls http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", dashboard.New(calls))
	for _, path := range []string{"/v1/", "/openapi.json", "/openapi.yaml", "/openapi-3.0.json", "/openapi-3.0.yaml"} {
		mux.Handle(path, calls)
	}
	return mux
}

func (s Site) load() (*tls.Certificate, error) {
	if s.Host == "" || s.CertificateFile == "" || s.KeyFile == "" {
		return nil, errors.New("give --dashboard-host, --dashboard-cert and --dashboard-key together")
	}
	certificate, err := tls.LoadX509KeyPair(s.CertificateFile, s.KeyFile)
	if err == nil {
		err = certificate.Leaf.VerifyHostname(s.Host)
	}
	if err == nil && time.Now().After(certificate.Leaf.NotAfter) {
		err = fmt.Errorf("it expired on %s", certificate.Leaf.NotAfter.Format(time.DateOnly))
	}
	if err != nil {
		return nil, fmt.Errorf("the dashboard's certificate %s: %w", s.CertificateFile, err)
	}
	return &certificate, nil
}

type certifier = func(*tls.ClientHelloInfo) (*tls.Certificate, error)

// certify shows the site's certificate to those who ask for its host. It reads the files again
// every minute, so that a renewal needs no restart.
func (s Site) certify(others certifier, log *slog.Logger) (certifier, error) {
	if s == (Site{}) {
		return others, nil
	}
	if net.ParseIP(s.Host) != nil || strings.EqualFold(s.Host, auth.ManagerName) {
		return nil, fmt.Errorf("--dashboard-host must be a name of your own, not %s", s.Host)
	}
	var mu sync.Mutex
	current, err := s.load()
	loaded := time.Now()
	return func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if !strings.EqualFold(hello.ServerName, s.Host) {
			return others(hello)
		}
		mu.Lock()
		defer mu.Unlock()
		if time.Since(loaded) > time.Minute {
			if renewed, err := s.load(); err == nil {
				current = renewed
			} else {
				log.Warn("the dashboard keeps its last certificate", "error", err)
			}
			loaded = time.Now()
		}
		return current, nil
	}, err
}
