package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
)

// A busLogger passes on the server's errors, which it reports in no other way. After a
// failed write, JetStream does not even answer the writer.
type busLogger struct {
	log   *slog.Logger
	broke context.CancelCauseFunc
}

func (l busLogger) Fatalf(format string, v ...any) { l.broke(fmt.Errorf(format, v...)) }

func (l busLogger) Errorf(format string, v ...any) {
	text := fmt.Sprintf(format, v...)
	switch lower := strings.ToLower(text); {
	case strings.Contains(lower, "critical write error"), strings.Contains(lower, "will be disabled"), strings.Contains(lower, "no space left"):
		l.broke(errors.New(text))
	case strings.Contains(lower, "route"): // a manager that is away is reported once, elsewhere
		l.Warnf("%s", text)
	default:
		l.log.Error("NATS server", "error", text)
	}
}

func (l busLogger) Warnf(format string, v ...any) {
	l.log.Debug("NATS server", "warning", fmt.Sprintf(format, v...))
}

func (busLogger) Noticef(string, ...any) {}
func (busLogger) Debugf(string, ...any)  {}
func (busLogger) Tracef(string, ...any)  {}
