// Package bus is the manager's embedded NATS server. It listens on no port:
// connections come from this process, or are handed to it once TLS has shown
// which node they are from.
package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/peer"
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

// Start starts a server, with JetStream in storeDir unless that is empty.
func Start(log *slog.Logger, storeDir string) (*Bus, error) {
	logins := &logins{own: rand.Text()}
	s, err := server.NewServer(&server.Options{
		DontListen:                 true,
		NoSigs:                     true,
		NoSystemAccount:            storeDir == "",
		MaxPayload:                 wire.MaxMessageBytes,
		WriteDeadline:              patience,
		AuthTimeout:                patience.Seconds(),
		CustomClientAuthentication: logins,
		JetStream:                  storeDir != "",
		StoreDir:                   storeDir,
		SyncAlways:                 true,
	})
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	s.SetLogger(busLogger{log}, false, false)
	s.Start()
	if !s.ReadyForConnections(patience) {
		s.Shutdown()
		return nil, errors.New("start NATS: the server did not become ready")
	}
	return &Bus{s, log, logins}, nil
}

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
	inner, err := b.server.InProcessConn()
	if err != nil {
		return // the server is stopping
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var copies sync.WaitGroup
	for _, ends := range [][2]net.Conn{{conn, inner}, {inner, conn}} {
		copies.Go(func() {
			defer cancel()
			_, _ = io.Copy(ends[0], ends[1]) // however it ends, the node has left
		})
	}
	<-ctx.Done()
	_, _, _ = conn.SetDeadline(time.Now()), conn.Close(), inner.Close()
	copies.Wait()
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
type busLogger struct{ log *slog.Logger }

func (l busLogger) Fatalf(format string, v ...any) { l.Errorf(format, v...) }

func (l busLogger) Errorf(format string, v ...any) {
	l.log.Error("NATS server", "error", fmt.Sprintf(format, v...))
}

func (l busLogger) Warnf(format string, v ...any) {
	l.log.Debug("NATS server", "warning", fmt.Sprintf(format, v...))
}

func (busLogger) Noticef(string, ...any) {}
func (busLogger) Debugf(string, ...any)  {}
func (busLogger) Tracef(string, ...any)  {}
