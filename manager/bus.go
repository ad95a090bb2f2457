package manager

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/wire"
)

// busPatience is long enough for a machine that is swapping or a process that
// was suspended.
const busPatience = time.Minute

// A bus is an embedded NATS server that takes only in-process connections.
type bus struct {
	server *server.Server
	log    *slog.Logger
}

func startBus(log *slog.Logger) (*bus, error) {
	s, err := server.NewServer(&server.Options{
		DontListen:      true,
		NoSigs:          true,
		NoSystemAccount: true,
		MaxPayload:      wire.MaxMessageBytes,
		WriteDeadline:   busPatience,
	})
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	s.SetLogger(busLogger{log}, false, false)
	s.Start()
	if !s.ReadyForConnections(busPatience) {
		s.Shutdown()
		return nil, errors.New("start NATS: the server did not become ready")
	}
	return &bus{s, log}, nil
}

func (b *bus) connect() (*nats.Conn, error) {
	conn, err := nats.Connect("",
		nats.InProcessServer(b.server),
		nats.Timeout(busPatience),
		nats.MaxReconnects(-1),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { b.log.Warn("NATS client", "error", err) }))
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	return conn, nil
}

func (b *bus) close() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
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
