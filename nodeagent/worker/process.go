package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/motley/motley/internal/sysproc"
	"github.com/motley/motley/internal/walls"
	"github.com/motley/motley/internal/wire"
)

// A Config says what a worker may reach, for all its life.
type Config struct {
	Dir      string            // in which it gets a folder of its own
	Code     map[string]string // the folders of the compiled modules that it may run, by digest
	Priority sysproc.Priority
}

// A Process is the agent's handle on a worker. Only Usage is safe for
// concurrent use.
type Process struct {
	home   string
	cmd    *exec.Cmd
	probe  *process.Process
	pipe   wire.Pipe
	ration ration // of what pipe reads
	hatch  hatch
	board  *board
	exited <-chan error
	crash  crashLog
	dead   bool

	mappedBytes int64 // its cap
}

// Start starts a worker.
func Start(config Config) (*Process, error) {
	p := &Process{dead: true}
	if err := p.start(config); err != nil {
		p.Stop()
		return nil, fmt.Errorf("start a worker: %w", err)
	}
	return p, nil
}

func (p *Process) start(config Config) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if p.home, err = os.MkdirTemp(config.Dir, "worker-"); err != nil {
		return err
	}
	// It lies outside the worker's folder, since a board that shrank would crash the agent.
	boardFile, err := createBoardFile(config.Dir)
	if err != nil {
		return err
	}
	defer boardFile.Close()
	if p.board, err = mapBoard(boardFile); err != nil {
		return err
	}
	var workersHatch hatch
	if p.hatch, workersHatch, err = newHatch(); err != nil {
		return err
	}
	defer workersHatch.Close()
	p.cmd = exec.Command(self, Command) //nolint:noctx // a worker serves many tasks, until Stop
	p.cmd.Env = slices.DeleteFunc(os.Environ(), mayBeSecret)
	p.cmd.ExtraFiles, p.cmd.Stderr = []*os.File{boardFile, workersHatch.File}, &p.crash
	stdin, stdinErr := p.cmd.StdinPipe()
	stdout, stdoutErr := p.cmd.StdoutPipe()
	if err := cmp.Or(stdinErr, stdoutErr); err != nil {
		return err
	}
	if p.exited, err = sysproc.StartAt(p.cmd, config.Priority); err != nil {
		return err
	}
	p.dead, p.ration.R = false, stdout
	p.pipe, p.probe = wire.NewPipe(&p.ration, stdin), &process.Process{Pid: int32(p.cmd.Process.Pid)}
	_ = p.pipe.Encode(setup{p.home, config.Code}) // if it has died already, its first request tells how
	return nil
}

// mayBeSecret is true of all variables but the few that Go's runtime reads.
func mayBeSecret(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return !slices.Contains([]string{"GODEBUG", "GOMAXPROCS", "GORACE", "GOTRACEBACK", "TZ"}, name)
}

// Alive reports whether the worker can take another request.
func (p *Process) Alive() bool { return !p.dead }

// Stop kills the worker, waits until it has gone, and removes its folder.
func (p *Process) Stop() {
	_ = p.kill() // how it ended no longer matters
	if p.board != nil {
		p.board.unmap()
	}
	_ = p.hatch.Close()
	_ = os.RemoveAll(p.home) // else it goes with its parent
}

// Bequeath kills the worker, so that it can change nothing more, and moves its folder to path.
func (p *Process) Bequeath(path string) error {
	_ = p.kill()
	return os.Rename(p.home, path)
}

// kill returns how the worker ended.
func (p *Process) kill() error {
	if p.dead {
		return nil
	}
	p.dead = true
	_ = p.cmd.Process.Kill() // it may be dead already
	return <-p.exited
}

// Usage returns the worker's CPU time and resident memory, or zeros if it has gone.
func (p *Process) Usage() (cpu time.Duration, memoryBytes int64) {
	times, timesErr := p.probe.Times()
	memory, memoryErr := p.probe.MemoryInfo()
	if timesErr != nil || memoryErr != nil {
		return 0, 0
	}
	return time.Duration((times.User + times.System) * float64(time.Second)), int64(memory.RSS)
}

// A Result is the end of a request.
type Result struct {
	wire.Result
	BadCache string // the digest of a module whose compiled code would not load
}

// Do gives the worker a request and watches over it, telling progress how much
// of it is done. If ctx ends or a limit is passed, it kills the worker.
func (p *Process) Do(ctx context.Context, req Request, feed Feed, limits Limits, progress func(wire.Progress)) Result {
	p.board.reset()
	split := req.split()
	var r reply
	replied := make(chan error, 1)
	go func() { replied <- p.converse(&req, feed, limits, &r) }()

	ticker := time.NewTicker(limits.period())
	defer ticker.Stop()
	dog := watchdog{process: p, req: &req, limits: limits}
	for ended := false; !ended; {
		var verdict reply
		select {
		case err := <-replied:
			if ended = true; err != nil {
				r = p.inquest(err, &dog)
			}
		case <-ctx.Done():
			verdict = reply{Outcome: wire.Lost, Cause: "stopped"}
		case <-ticker.C:
			progress(p.board.progress(split.Size()))
			if err := dog.check(); err != nil {
				verdict = reply{Outcome: wire.Failed, Cause: err.Error(), NodeFault: errors.Is(err, syscall.ENOSPC)}
			}
		}
		if verdict.Outcome != "" {
			_, _ = p.kill(), <-replied // we know why they ended
			r, ended = verdict, true
		}
	}

	result := wire.Result{Attempt: req.Task.Attempt, Outcome: r.Outcome, Task: r.Task, Cause: r.Cause, Missing: r.Missing, NodeFault: r.NodeFault, Log: p.board.log()}
	if r.Outcome != wire.Succeeded {
		result.Where = split.Describe(p.board.position())
		_ = os.Remove(req.outputPath()) // if there is one, it may be what is filling the disk
	}
	return Result{result, r.BadCache}
}

// converse sends req, and answers the worker's calls until it replies.
func (p *Process) converse(req *Request, feed Feed, limits Limits, r *reply) (err error) {
	// The cap never falls, since what earlier tasks have mapped still counts.
	if bytes := limits.mappedBytes(req); bytes > p.mappedBytes {
		if err := walls.CapMemory(p.cmd.Process.Pid, bytes); err != nil {
			return err
		}
		p.mappedBytes = bytes
	}
	files, next := req.grant(), toWorker{Request: req}
	next.Answer.Errnos, err = files.hand(p.hatch, files.unasked())
	for err == nil {
		var m fromWorker
		if m, err = p.exchange(next); err != nil {
			break
		}
		switch next = (toWorker{}); {
		case m.Call == nil:
			*r = *cmp.Or(m.Reply, r)
			return r.vet(req)
		case m.Call.Open != nil:
			next.Answer.Errnos, err = files.hand(p.hatch, m.Call.Open)
		default:
			next.Answer = m.Call.read(feed, p.board.window[:])
		}
	}
	return err
}

func (p *Process) exchange(out toWorker) (in fromWorker, err error) {
	if err := p.pipe.Encode(out); err != nil {
		return in, err
	}
	p.ration.renew()
	err = p.pipe.Decode(&in)
	return in, err
}

// inquest ends a worker with which talk has failed, and finds who is to blame.
func (p *Process) inquest(failure error, dog *watchdog) reply {
	cause := p.crash.explain(p.kill())
	switch {
	case errors.As(failure, new(breach)):
		cause = failure.Error()
	case p.crash.outOfMemory():
		cause = dog.outOfMemory().Error()
	case p.crash.panicked() && dog.req.Compile != nil:
		cause = dog.req.Compile.Name + ": cannot be compiled: " + cause
	default:
		return reply{Outcome: wire.Lost, Cause: cause, NodeFault: true}
	}
	return reply{Outcome: wire.Failed, Cause: cause}
}
