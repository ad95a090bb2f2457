package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/pflag"
)

// A logFormat is the value of --log-format.
type logFormat string

const (
	textLog logFormat = "text"
	jsonLog logFormat = "json"
)

func (f *logFormat) addFlag(flags *pflag.FlagSet) {
	flags.Var(f, "log-format", "log in `FORMAT`: text or json")
}

func (f logFormat) String() string { return string(f) }
func (logFormat) Type() string     { return "format" }

func (f *logFormat) Set(text string) error {
	if *f = logFormat(text); *f != textLog && *f != jsonLog {
		return errors.New("give text or json")
	}
	return nil
}

func (f logFormat) newLog(level slog.Level, verbose bool) *slog.Logger {
	if verbose {
		level = slog.LevelDebug
	}
	if f == jsonLog {
		return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level, ReplaceAttr: spellOut}))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}

func newLog(level slog.Level, verbose bool) *slog.Logger { return textLog.newLog(level, verbose) }

// spellOut gives a value such as an attempt's ID the form that it has in a text log.
func spellOut(_ []string, a slog.Attr) slog.Attr {
	if value, ok := a.Value.Any().(fmt.Stringer); ok && a.Value.Kind() == slog.KindAny {
		return slog.String(a.Key, value.String())
	}
	return a
}
