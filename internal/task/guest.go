package task

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/protocol"
	"github.com/motley/motley/internal/record"
)

// A Guest is one run of a module.
type Guest struct {
	Module plan.Module
	Args   []string
	Env    []string
	Seed   [32]byte // of its random numbers
	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer

	// These may be nil.
	Named   fs.FS                 // at NamedMount
	Collect func(tmp fs.FS) error // is called if it succeeds, before its /tmp goes
}

// passedOn marks an error that came to a guest's caller from its input or from
// what takes its output, and so is not the guest's fault.
type passedOn struct{ error }

// A guestError is a guest's own failure.
type guestError struct {
	error
	phase protocol.Phase
}

func (e guestError) Unwrap() error { return e.error }

// runGuest passes src through a filter or SDK job. With no module, the filter is cat.
func (a *attempt) runGuest(p plan.Program, phase protocol.Phase, src record.Source, put func(record.Batch, int) error) error {
	return a.converse(a.newGuest(p), p, phase, src, put)
}

func (a *attempt) newGuest(p plan.Program) Guest {
	a.guests++
	return Guest{Module: p.Module, Args: slices.Concat(plan.SplitArgs(p.Usage.Args), a.Settings.Args), Env: a.environment(), Seed: a.derive(forGuest, a.guests)}
}

func (a *attempt) converse(g Guest, p plan.Program, phase protocol.Phase, src record.Source, put func(record.Batch, int) error) error {
	in := record.SourceFunc(func() (record.Batch, error) {
		b, err := src.Next()
		if errors.Is(err, io.EOF) {
			return nil, io.EOF
		}
		return b, passOn(err)
	})
	out := func(b record.Batch, count int) error { return passOn(put(b, count)) }

	var stdout io.WriteCloser
	if p.SDK {
		g.Env = append(g.Env, protocol.PhaseVariable+"="+string(phase))
		g.Stdin, stdout = protocol.Input(phase, in), &protocol.Decoder{Records: out, Counter: a.Stats.count}
	} else {
		text := record.NewTextWriter(cmp.Or(p.Usage.KeyFields, a.Work.KeyFields), counting(out))
		if p.Usage.OutputSeparator != "" {
			text.Separator = []byte(p.Usage.OutputSeparator)
		}
		g.Stdin, stdout = record.NewReader(in, record.AppendTextWith(p.Usage.InputSeparator)), text
	}
	stderr := &reporter{stats: &a.Stats, log: a.host.Log, report: a.host.Report}
	g.Stdout, g.Stderr = a.allowOutput().limit(stdout), a.allowLog().limit(stderr)
	if collect := g.Collect; collect != nil { // which must see a last line that has no LF
		g.Collect = func(tmp fs.FS) error { return cmp.Or(stdout.Close(), collect(tmp)) }
	}

	var err error
	if p.IsGuest() {
		err = a.host.RunGuest(g)
	} else {
		_, err = io.Copy(g.Stdout, g.Stdin)
	}
	if err = cmp.Or(err, stderr.Close()); err == nil {
		err = stdout.Close()
	}
	if other, ok := errors.AsType[passedOn](err); ok {
		return other.error
	}
	if err != nil {
		return guestError{fmt.Errorf("%s: %w", p.Module.Name, err), phase}
	}
	return nil
}

func passOn(err error) error {
	if err == nil {
		return nil
	}
	return passedOn{err}
}

var le = binary.LittleEndian

// The uses of a derived seed.
const (
	forGuest = iota
	forTable
)

// derive returns the nth seed for a use. It differs between tasks, and is the
// same for every attempt of one.
func (a *attempt) derive(use, n uint64) [32]byte {
	var text []byte
	for _, x := range []uint64{a.Settings.Seed, uint64(a.Stage), uint64(a.Index), use, n} {
		text = le.AppendUint64(text, x)
	}
	return sha256.Sum256(text)
}
