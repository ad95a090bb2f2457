// Package worker is the process in which tasks run, one at a time, and the
// agent's handle on it. A worker is the agent's own binary, started again.
//
// A guest that spins or exhausts memory can be stopped only by killing its
// process, so the agent watches from outside.
package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/motley/motley/internal/arena"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/task"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/wasm"
)

// Command is the argument with which a binary must call [Serve].
const Command = "worker"

// boardFD is where a worker finds its board: after the standard streams.
const boardFD = 3

// A Request asks a worker to run a task or, if Compile is set, only to fill the
// cache for a module.
type Request struct {
	Compile *plan.Module

	Task       plan.Task
	Sources    map[plan.StageID]Source
	ScratchDir string // the job's, on this node

	CacheDir string // holds a folder for each module, named by its digest
}

// A Source tells, for each task of a stage, which attempt counts and whether its
// output is on another node.
type Source struct {
	Attempts []int
	Remote   []bool
}

// Each message on the pipes has one field set.
type (
	toWorker struct {
		Request *Request `cbor:",omitempty"`
		Answer  *answer  `cbor:",omitempty"`
	}
	fromWorker struct {
		Reply *reply `cbor:",omitempty"`
		Call  *call  `cbor:",omitempty"`
	}
)

type reply struct {
	NodeFault bool
	Outcome   wire.Outcome
	Task      task.Result
	Cause     string
	Missing   plan.AttemptID
	BadCache  string // the digest of a module that would not load
}

// A server holds what a worker keeps from one task to the next.
type server struct {
	board   *board
	pipe    wire.Pipe
	answers chan answer
	modules map[string]*wasm.Module // by digest
	mem     *arena.Arena
	memSize int
}

// Serve makes this process a worker, until its standard input ends.
func Serve(ctx context.Context) error {
	signal.Ignore(os.Interrupt) // Ctrl-C is for the agent, which then kills us
	debug.SetGCPercent(400)     // the heap is small, since buffers lie outside it
	debug.SetMemoryLimit(256 << 20)
	// If Linux must kill something for its memory, a task can run again.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // other systems have no such file
	b, err := mapBoard(os.NewFile(boardFD, "board"))
	if err != nil {
		return err
	}
	s := &server{board: b, pipe: wire.NewPipe(os.Stdin, os.Stdout), answers: make(chan answer), modules: map[string]*wasm.Module{}}

	// Requests are served on the side, so that the agent's death ends even a
	// task that would not.
	failed := make(chan error, 2)
	requests := make(chan Request)
	go func() {
		for req := range requests {
			if err := s.pipe.Encode(fromWorker{Reply: s.serve(ctx, req)}); err != nil {
				failed <- err
			}
		}
	}()
	go func() {
		for {
			var m toWorker
			switch err := s.pipe.Decode(&m); {
			case err != nil:
				failed <- err
				return
			case m.Request != nil:
				requests <- *m.Request
			default:
				s.answers <- *m.Answer
			}
		}
	}()
	if err := <-failed; !errors.Is(err, io.EOF) {
		return fmt.Errorf("talk to the agent: %w", err)
	}
	return nil
}

func (s *server) serve(ctx context.Context, req Request) *reply {
	var r reply
	var err error
	if req.Compile != nil {
		err = compile(ctx, *req.Compile, req.CacheDir)
	} else {
		r, err = s.runTask(ctx, req)
	}
	r.Outcome = wire.Succeeded
	if err != nil {
		r.Outcome, r.Cause = wire.Failed, err.Error()
	}
	if lost, ok := errors.AsType[lostInputError](err); ok {
		r.Outcome, r.Missing = wire.InputLost, lost.attempt
	} else if _, ok := errors.AsType[feedError](err); ok {
		r.Outcome = wire.Lost
	} else {
		_, r.NodeFault = errors.AsType[syscall.Errno](err) // such as a full disk
	}
	return &r
}

func (s *server) runTask(ctx context.Context, req Request) (r reply, err error) {
	if err := s.resetArena(req.Task.Settings.BufferBytes); err != nil {
		return r, err
	}
	h := &host{store: store{req: &req, server: s}, board: s.board}
	h.runGuest = func(m plan.Module, g wasm.Guest) error {
		module, err := s.load(ctx, m, req.CacheDir)
		if err != nil {
			r.BadCache = m.Digest
			return err
		}
		defer s.board.enter(inGuest)()
		return module.Run(ctx, g)
	}
	result, err := task.Run(req.Task, h, s.mem)
	r.Task = result
	return r, h.close(err)
}

func (s *server) resetArena(bufferBytes int) (err error) {
	// Twice what a task is said to need, since untouched gaps cost nothing.
	size := 2 * plan.Arenas * bufferBytes
	if s.mem != nil && s.memSize != size {
		err, s.mem = s.mem.Close(), nil
	}
	if s.mem == nil && err == nil {
		s.mem, err = arena.New(size)
		s.memSize = size
	}
	if err == nil {
		s.mem.Reset()
	}
	return err
}

func (s *server) load(ctx context.Context, m plan.Module, cacheDir string) (*wasm.Module, error) {
	if module := s.modules[m.Digest]; module != nil {
		return module, nil
	}
	module, err := wasm.Load(ctx, ModuleCacheDir(cacheDir, m.Digest))
	if err == nil {
		s.modules[m.Digest] = module
	}
	return module, err
}

func compile(ctx context.Context, m plan.Module, cacheDir string) error {
	binary, err := os.ReadFile(m.Path)
	if err == nil {
		err = wasm.Compile(ctx, binary, ModuleCacheDir(cacheDir, m.Digest))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", m.Name, err)
	}
	return nil
}

// ModuleCacheDir returns the folder that holds one module's compiled code.
func ModuleCacheDir(cacheDir, digest string) string { return cacheDir + "/" + digest }

func (r Request) split() input.Split {
	data, _ := r.Task.Input(plan.Data)
	return data.Split
}
