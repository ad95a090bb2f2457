// Package bus is the manager's embedded NATS server. It listens on no port:
// connections come from this process, or are handed to it once TLS has shown
// which node they are from.
package bus

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/wire"
)

// patience is long enough for a machine that is swapping or a process that was
// suspended.
const patience = time.Minute

// A Bus is a running NATS server.
type Bus struct {
	server *server.Server
	log    *slog.Logger
	logins *logins
}

// Start starts the server that carries nodes' messages.
func Start(log *slog.Logger) (*Bus, error) {
	return StartWith(log, &server.Options{DontListen: true, NoSystemAccount: true})
}

// StartWith starts a server for another purpose. Whatever it listens on, only Connect
// has the password.
func StartWith(log *slog.Logger, options *server.Options) (*Bus, error) {
	logins := &logins{own: rand.Text()}
	options.NoSigs, options.MaxPayload, options.CustomClientAuthentication = true, wire.MaxMessageBytes, logins
	options.WriteDeadline, options.AuthTimeout = patience, patience.Seconds()
	s, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	logger := &busLogger{log: log}
	s.SetLogger(logger, false, false)
	s.Start()
	if err := logger.fatal.Load(); err != nil || !s.ReadyForConnections(patience) {
		s.Shutdown()
		return nil, fmt.Errorf("start NATS: %s", *cmp.Or(err, new("the server did not become ready")))
	}
	return &Bus{s, log, logins}, nil
}

// Server returns the server itself.
func (b *Bus) Server() *server.Server { return b.server }

// Connect returns a connection that may do anything.
func (b *Bus) Connect(options ...nats.Option) (*nats.Conn, error) {
	conn, err := nats.Connect("", append(options,
		nats.InProcessServer(b.server),
		nats.Token(b.logins.own),
		nats.Timeout(patience),
		nats.MaxReconnects(-1),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { b.log.Warn("NATS client", "error", err) }))...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	return conn, nil
}

// Password returns the password with which a connection speaks for node.
func (b *Bus) Password(node peer.ID) string {
	password, _ := b.logins.nodes.LoadOrStore(node, string(node)+":"+rand.Text())
	return password.(string)
}

// Carry joins conn to the server, until either ends or ctx does.
func (b *Bus) Carry(ctx context.Context, conn net.Conn) {
	if inner, err := b.server.InProcessConn(); err == nil { // or else the server is stopping
		service.Splice(ctx, conn, inner)
	}
}

// Close stops the server.
func (b *Bus) Close() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
}

// Answer answers the questions that nodes ask on a channel, each in a goroutine.
func Answer[Q, A wire.Message](conn *nats.Conn, log *slog.Logger, channel wire.Channel, answer func(peer.ID, Q) A) error {
	_, err := conn.Subscribe(channel.OfAll(), func(msg *nats.Msg) {
		node := wire.Sender(msg.Subject)
		question, err := wire.Unmarshal[Q](msg.Data)
		// NATS would let a node have us publish on any subject.
		if err != nil || !strings.HasPrefix(msg.Reply, wire.Inbox.Of(node)+".") {
			log.Warn("malformed question", "node", node, "error", err)
			return
		}
		go func() {
			if err := msg.Respond(wire.Marshal(answer(node, question))); err != nil {
				log.Debug("question not answered", "node", node, "error", err)
			}
		}()
	})
	return err
}

// A busLogger passes on the server's errors, which it reports in no other way.
type busLogger struct {
	log   *slog.Logger
	fatal atomic.Pointer[string]
}

func (l *busLogger) Fatalf(format string, v ...any) {
	l.fatal.Store(new(fmt.Sprintf(format, v...)))
	l.Errorf(format, v...)
}

func (l *busLogger) Errorf(format string, v ...any) {
	level := slog.LevelError
	if strings.Contains(strings.ToLower(format), "route") { // a manager that is away is reported once, elsewhere
		level = slog.LevelDebug
	}
	l.log.Log(context.Background(), level, "NATS server", "error", fmt.Sprintf(format, v...))
}

func (l *busLogger) Warnf(format string, v ...any) {
	l.log.Debug("NATS server", "warning", fmt.Sprintf(format, v...))
}

func (*busLogger) Noticef(string, ...any) {}
func (*busLogger) Debugf(string, ...any)  {}
func (*busLogger) Tracef(string, ...any)  {}
