// Package bus is the manager's embedded NATS server. It listens on no port:
// connections come from this process, or are handed to it once TLS has shown
// which node they are from.
package bus

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/wire"
)

// patience is long enough for a machine that is swapping or a process that was
// suspended.
const patience = time.Minute

// A Bus is a running NATS server.
type Bus struct {
	Server *server.Server
	Broken context.Context // ends, with the cause, if the server gives up for good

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
	logger := busLogger{log: log}
	var broken context.Context
	broken, logger.broke = context.WithCancelCause(context.Background())
	s.SetLogger(logger, false, false)
	s.Start()
	if broken.Err() != nil || !s.ReadyForConnections(patience) {
		s.Shutdown()
		return nil, fmt.Errorf("start NATS: %w", cmp.Or(context.Cause(broken), errors.New("the server did not become ready")))
	}
	return &Bus{s, broken, log, logins}, nil
}

// Connect returns a connection that may do anything.
func (b *Bus) Connect(options ...nats.Option) (*nats.Conn, error) {
	conn, err := nats.Connect("", append(options,
		nats.InProcessServer(b.Server),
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
	if inner, err := b.Server.InProcessConn(); err == nil { // or else the server is stopping
		service.Splice(ctx, conn, inner)
	}
}

// Close stops the server.
func (b *Bus) Close() {
	b.Server.Shutdown()
	b.Server.WaitForShutdown()
}

// answersAtOnce is few, or a crowd of questions would keep nodes' updates from the manager's lock.
const answersAtOnce = 4

// Answer answers the questions that nodes ask on a channel, a few at a time.
func Answer[Q, A wire.Message](conn *nats.Conn, log *slog.Logger, channel wire.Channel, answer func(peer.ID, Q) A) error {
	var answers errgroup.Group
	answers.SetLimit(answersAtOnce)
	_, err := conn.Subscribe(channel.OfAll(), func(msg *nats.Msg) {
		node := wire.Sender(msg.Subject)
		question, err := wire.Unmarshal[Q](msg.Data)
		// NATS would let a node have us publish on any subject.
		if err != nil || !strings.HasPrefix(msg.Reply, wire.Inbox.Of(node)+".") {
			log.Warn("malformed question", "node", node, "error", err)
			return
		}
		answers.Go(func() error {
			if err := msg.Respond(wire.Marshal(answer(node, question))); err != nil {
				log.Debug("question not answered", "node", node, "error", err)
			}
			return nil
		})
	})
	return err
}
