package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/motley/motley/internal/sysproc"
	"github.com/motley/motley/internal/wire"
)

// A Process is the agent's handle on a worker. Only Usage is safe for
// concurrent use.
type Process struct {
	cmd    *exec.Cmd
	probe  *process.Process
	pipe   wire.Pipe
	board  *board
	exited <-chan error
	crash  crashLog
	dead   bool
}

// Start starts a worker, whose few temporary files go in scratchDir.
func Start(scratchDir string, priority sysproc.Priority) (*Process, error) {
	p := new(Process)
	if err := p.start(scratchDir, priority); err != nil {
		if p.board != nil {
			p.board.unmap()
		}
		return nil, fmt.Errorf("start a worker: %w", err)
	}
	return p, nil
}

func (p *Process) start(scratchDir string, priority sysproc.Priority) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	boardFile, err := createBoardFile(scratchDir)
	if err != nil {
		return err
	}
	defer boardFile.Close()
	if p.board, err = mapBoard(boardFile); err != nil {
		return err
	}
	p.cmd = exec.Command(self, Command) //nolint:noctx // a worker serves many tasks, until Stop
	p.cmd.Env = slices.DeleteFunc(os.Environ(), isSecret)
	p.cmd.ExtraFiles, p.cmd.Stderr = []*os.File{boardFile}, &p.crash
	stdin, stdinErr := p.cmd.StdinPipe()
	stdout, stdoutErr := p.cmd.StdoutPipe()
	if err := cmp.Or(stdinErr, stdoutErr); err != nil {
		return err
	}
	if p.exited, err = sysproc.StartAt(p.cmd, priority); err != nil {
		return err
	}
	p.pipe, p.probe = wire.NewPipe(stdout, stdin), &process.Process{Pid: int32(p.cmd.Process.Pid)}
	return nil
}

// isSecret picks the variables that a worker must not have, in case a guest breaks out.
func isSecret(variable string) bool {
	return strings.HasPrefix(variable, "AWS_") || strings.HasPrefix(variable, "MOTLEY_TOKEN=")
}

// Alive reports whether the worker can take another request.
func (p *Process) Alive() bool { return !p.dead }

// Stop kills the worker, and waits until it has gone.
func (p *Process) Stop() {
	_ = p.kill() // how it ended no longer matters
	p.board.unmap()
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
	go func() { replied <- p.converse(req, feed, &r) }()

	ticker := time.NewTicker(limits.period())
	defer ticker.Stop()
	dog := watchdog{process: p, limits: limits}
	for ended := false; !ended; {
		var verdict reply
		select {
		case err := <-replied:
			if ended = true; err != nil {
				r = reply{Outcome: wire.Lost, Cause: p.crash.explain(p.kill()), NodeFault: true}
			}
		case <-ctx.Done():
			verdict = reply{Outcome: wire.Lost, Cause: "stopped"}
		case <-ticker.C:
			progress(p.board.progress(split.Size()))
			if err := dog.check(); err != nil {
				verdict = reply{Outcome: wire.Failed, Cause: err.Error()}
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
	}
	return Result{result, r.BadCache}
}

// converse sends req, and answers the worker's calls until it replies.
func (p *Process) converse(req Request, feed Feed, r *reply) error {
	for next := (toWorker{Request: &req}); ; {
		var m fromWorker
		if err := p.pipe.Encode(next); err != nil {
			return err
		}
		if err := p.pipe.Decode(&m); err != nil {
			return err
		}
		if m.Call == nil {
			*r = *cmp.Or(m.Reply, r)
			return nil
		}
		next = toWorker{Answer: new(m.Call.answer(feed, p.board.window[:]))}
	}
}

// A crashLog keeps the start of a worker's own standard error, where Go's
// runtime says why it gave up.
type crashLog struct{ text []byte }

func (c *crashLog) Write(p []byte) (int, error) {
	const most = 4 << 10
	c.text = append(c.text, p[:min(len(p), most-len(c.text))]...)
	return len(p), nil
}

func (c *crashLog) explain(exit error) string {
	cause := fmt.Sprintf("the worker process died (%v)", cmp.Or(exit, errors.New("exit status 0")))
	if line, _, _ := bytes.Cut(c.text, []byte("\n")); len(line) > 0 {
		cause += ": " + string(line)
	}
	return cause
}
