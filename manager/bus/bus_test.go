package bus

import (
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/wire"
)

func TestANodeSpeaksOnlyForItself(t *testing.T) {
	b, err := Start(slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go b.Carry(t.Context(), conn)
		}
	}()
	connect := func(password string) (*nats.Conn, error) {
		return nats.Connect(listener.Addr().String(), nats.Timeout(time.Minute), nats.Token(password), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	}
	for _, password := range []string{"", "a:", "b" + b.Password("a")[1:]} {
		if _, err := connect(password); err == nil {
			t.Errorf("%q was let in", password)
		}
	}
	allowed := func(use func(*nats.Conn)) bool {
		conn, err := connect(b.Password("a"))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		use(conn)
		return conn.Flush() == nil && (conn.LastError() == nil || !strings.Contains(conn.LastError().Error(), "Permissions Violation"))
	}
	for subject, want := range map[string]bool{wire.Updates.Of("a"): true, wire.Updates.Of("b"): false, wire.Orders.Of("b"): false, "motley.journal": false, "$JS.API.STREAM.DELETE.MOTLEY": false} {
		if allowed(func(conn *nats.Conn) { _ = conn.Publish(subject, nil) }) != want {
			t.Errorf("publishing on %s: allowed is %t", subject, !want)
		}
	}
	for subject, want := range map[string]bool{wire.Orders.Of("a"): true, wire.Orders.Of("b"): false, wire.Inbox.Of("b") + ".>": false, "motley.journal": false} {
		if allowed(func(conn *nats.Conn) { _, _ = conn.SubscribeSync(subject) }) != want {
			t.Errorf("subscribing to %s: allowed is %t", subject, !want)
		}
	}
}
