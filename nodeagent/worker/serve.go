// Package worker is the process in which tasks run, one at a time, and the
// agent's handle on it. A worker is the agent's own binary, started again.
//
// A guest that spins or exhausts memory can be stopped only by killing its
// process, so the agent watches from outside. In case a guest breaks out of WebAssembly, a
// worker raises walls round itself first. It can then open only its own folder and its
// modules' code: the agent opens each of a task's other files, and hands it over.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/motley/motley/internal/arena"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/task"
	"github.com/motley/motley/internal/walls"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/wasm"
)

// Command is the argument with which a binary must call [Serve].
const Command = "worker"

// A worker finds these after the standard streams.
const (
	boardFD = 3 + iota
	hatchFD
)

// A setup is the first message to a worker.
type setup struct {
	Home string
	Code map[string]string
}

// These are the other messages. A request comes with an answer that was not called for.
type (
	toWorker struct {
		Request *Request `cbor:",omitempty"`
		Answer  answer   `cbor:",omitzero"`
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
	setup
	board   *board
	hatch   hatch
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
	s, err := newServer()
	if err != nil {
		return err
	}

	// Requests are served on the side, so that the agent's death ends even a
	// task that would not.
	failed := make(chan error, 2)
	requests := make(chan toWorker)
	go func() {
		for m := range requests {
			if err := s.pipe.Encode(fromWorker{Reply: s.serve(ctx, s.newTray(m))}); err != nil {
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
				requests <- m
			default:
				s.answers <- m.Answer
			}
		}
	}()
	if err := <-failed; !errors.Is(err, io.EOF) {
		return fmt.Errorf("talk to the agent: %w", err)
	}
	return nil
}

// newServer takes what the worker needs from outside its walls, and then raises them.
func newServer() (s *server, err error) {
	s = &server{pipe: wire.NewPipe(os.Stdin, os.Stdout), answers: make(chan answer), modules: map[string]*wasm.Module{}}
	boardFile := os.NewFile(boardFD, "board")
	s.board, err = mapBoard(boardFile)
	if err := cmp.Or(err, boardFile.Close(), s.pipe.Decode(&s.setup)); err != nil {
		return nil, err
	}
	syscall.CloseOnExec(hatchFD)
	s.hatch = hatch{os.NewFile(hatchFD, "hatch")}
	_ = time.Local.String() // reads the machine's time zone, which a query may ask for
	return s, cmp.Or(os.Setenv("SQLITE_TMPDIR", s.Home), walls.Raise(walls.Rules{Home: s.Home, Readable: slices.Collect(maps.Values(s.Code))}))
}

// ask makes a call to the agent, and waits for its answer.
func (s *server) ask(c call) (answer, error) {
	if err := s.pipe.Encode(fromWorker{Call: &c}); err != nil {
		return answer{}, err
	}
	return <-s.answers, nil
}

func (s *server) serve(ctx context.Context, files *tray) *reply {
	defer files.clear(pieceFile, shuffleFile, newOutputFile)
	var r reply
	var err error
	if files.Compile != nil {
		err = s.compile(ctx, files)
	} else {
		r, err = s.runTask(ctx, files)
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

func (s *server) runTask(ctx context.Context, files *tray) (r reply, err error) {
	req := files.Request
	if err := s.resetArena(req.Task.Settings.BufferBytes); err != nil {
		return r, err
	}
	h := &host{store: store{req: req, server: s, tray: files, made: map[string]int{}}, board: s.board}
	h.runGuest = func(m plan.Module, g wasm.Guest) error {
		module, err := s.load(ctx, m)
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

func (s *server) load(ctx context.Context, m plan.Module) (*wasm.Module, error) {
	if module := s.modules[m.Digest]; module != nil {
		return module, nil
	}
	module, err := wasm.Load(ctx, s.Code[m.Digest])
	if err == nil {
		s.modules[m.Digest] = module
	}
	return module, err
}

func (s *server) compile(ctx context.Context, files *tray) error {
	m := files.Compile
	f, err := files.open(fileID{Kind: moduleFile}, nil)
	if err != nil {
		return fmt.Errorf("%s: %w", m.Name, err)
	}
	defer f.Close()
	binary, err := io.ReadAll(f)
	if err == nil {
		err = wasm.Compile(ctx, binary, s.Home)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", m.Name, err)
	}
	return nil
}
