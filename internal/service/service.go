// Package service holds what the manager and the agent share as servers.
package service

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// Listen listens on address, or else on the last one used, or else on the
// standard one. Port 0 is the last port used, or else any that is free.
func Listen(ctx context.Context, address, last, standard string) (net.Listener, error) {
	var config net.ListenConfig
	address = cmp.Or(address, last, standard)
	if host, port, err := net.SplitHostPort(address); err == nil && port == "0" && last != "" {
		_, port, _ = net.SplitHostPort(last)
		if listener, err := config.Listen(ctx, "tcp", net.JoinHostPort(host, port)); err == nil {
			return listener, nil
		}
	}
	return config.Listen(ctx, "tcp", address)
}

// WithPort completes an address to advertise from the one that is listened on.
// The host stays empty if that is every address of the machine.
func WithPort(advertised string, listening net.Addr) string {
	if _, _, err := net.SplitHostPort(advertised); err == nil {
		return advertised
	}
	host, port, _ := net.SplitHostPort(listening.String()) // a TCP address has both
	if net.ParseIP(host).IsUnspecified() {
		host = ""
	}
	return net.JoinHostPort(cmp.Or(strings.Trim(advertised, "[]"), host), port)
}

// Addresses returns those at which other machines may reach a listener.
func Addresses(advertised []string, listening net.Addr) (addresses []string) {
	if len(advertised) == 0 && strings.HasPrefix(WithPort("", listening), ":") {
		interfaces, _ := net.InterfaceAddrs() // without them, the name may still do
		for _, a := range interfaces {
			if network, ok := a.(*net.IPNet); ok && network.IP.IsGlobalUnicast() && len(advertised) < 4 {
				advertised = append(advertised, network.IP.String())
			}
		}
		// The name outlasts a change of address, and the last is for this machine alone.
		advertised = append(advertised, HostName(), "127.0.0.1")
	} else if len(advertised) == 0 {
		advertised = []string{""}
	}
	for _, a := range advertised {
		addresses = append(addresses, WithPort(a, listening))
	}
	return addresses
}

// OwnAddresses returns a function that reports whether an address is this machine's.
func OwnAddresses() func(address string) bool {
	own, _ := net.InterfaceAddrs() // without them, fewer are known
	name := HostName()
	return func(address string) bool {
		host, _, _ := net.SplitHostPort(address)
		short, _, _ := strings.Cut(host, ".")
		return short == name || host == "localhost" || net.ParseIP(host).IsLoopback() ||
			slices.ContainsFunc(own, func(a net.Addr) bool { return strings.HasPrefix(a.String(), host+"/") })
	}
}

// HostName returns the machine's short name.
func HostName() string {
	name, _ := os.Hostname()
	name, _, _ = strings.Cut(name, ".")
	return cmp.Or(name, "node")
}

// NewServer returns a server that speaks HTTP/1.1 over TLS 1.3.
func NewServer(handler http.Handler, log *slog.Logger, certificate func(*tls.ClientHelloInfo) (*tls.Certificate, error)) *http.Server {
	return &http.Server{
		Handler:           handler,
		TLSConfig:         &tls.Config{MinVersion: tls.VersionTLS13, GetCertificate: certificate, SessionTicketsDisabled: true},
		TLSNextProto:      map[string]func(*http.Server, *tls.Conn, http.Handler){}, // with no "h2"
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
}

// Serve serves until ctx ends.
func Serve(ctx context.Context, server *http.Server, listener net.Listener) error {
	server.BaseContext = func(net.Listener) context.Context { return ctx }
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // which only drops connections
	if err := server.ServeTLS(listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Every calls f once a period, until ctx ends.
func Every(ctx context.Context, period time.Duration, f func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			f()
		}
	}
}

// spliceBufferSize is small, since a manager has two for every node.
const spliceBufferSize = 8 << 10

// Splice copies between two connections until either ends or ctx does, and closes both.
func Splice(ctx context.Context, a, b net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var copies sync.WaitGroup
	for _, ends := range [][2]net.Conn{{a, b}, {b, a}} {
		copies.Go(func() {
			defer cancel()
			_, _ = io.CopyBuffer(ends[0], ends[1], make([]byte, spliceBufferSize)) // however it ends, the other side has left
		})
	}
	<-ctx.Done()
	for _, conn := range []net.Conn{a, b} {
		_, _ = conn.SetDeadline(time.Now()), conn.Close()
	}
	copies.Wait()
}
