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
	Sources    map[plan.StageID][]int // the attempt that counts, for each task of a stage
	ScratchDir string                 // the job's, on this node

	CacheDir string // holds a folder for each module, named by its digest
}

type reply struct {
	Outcome  wire.Outcome
	Task     task.Result
	Cause    string
	Missing  plan.AttemptID
	BadCache string // the digest of a module that would not load
}

// A server holds what a worker keeps from one task to the next.
type server struct {
	board   *board
	modules map[string]*wasm.Module // by digest
	mem     *arena.Arena
	memSize int
}

// Serve makes this process a worker, until its standard input ends.
func Serve(ctx context.Context) error {
	signal.Ignore(os.Interrupt) // Ctrl-C is for the agent, which then kills us
	debug.SetGCPercent(400)     // the heap is small, since buffers lie outside it
	debug.SetMemoryLimit(256 << 20)
	b, err := mapBoard(os.NewFile(boardFD, "board"))
	if err != nil {
		return err
	}
	s := &server{board: b, modules: map[string]*wasm.Module{}}
	pipe := wire.NewPipe(os.Stdin, os.Stdout)

	// Requests are served on the side, so that the agent's death ends even a
	// task that would not.
	failed := make(chan error, 2)
	requests := make(chan Request)
	go func() {
		for req := range requests {
			if err := pipe.Encode(s.serve(ctx, req)); err != nil {
				failed <- err
			}
		}
	}()
	go func() {
		for {
			var req Request
			if err := pipe.Decode(&req); err != nil {
				failed <- err
				return
			}
			requests <- req
		}
	}()
	if err := <-failed; !errors.Is(err, io.EOF) {
		return fmt.Errorf("talk to the agent: %w", err)
	}
	return nil
}

func (s *server) serve(ctx context.Context, req Request) reply {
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
	}
	return r
}

func (s *server) runTask(ctx context.Context, req Request) (r reply, err error) {
	if err := s.resetArena(req.Task.Settings.BufferBytes); err != nil {
		return r, err
	}
	h := &host{store: store{req: &req}, board: s.board}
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
