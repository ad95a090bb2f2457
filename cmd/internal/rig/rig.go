// Package rig runs a cluster of real processes on loopback, for tests and benchmarks.
package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/motley/motley/internal/sysproc"
	"github.com/motley/motley/sdk/client"
)

// Manager is the name of the manager among a rig's processes.
const Manager = "manager"

// A Rig is a cluster. Each process has a data folder and a log in Dir, by its name.
// Once all have been started, different goroutines may act on different ones.
type Rig struct {
	*client.Client // an admin's
	Binary, Dir    string
	Token          string
	Wrapper        []string // a command that is to run each process from now on

	processes map[string]*process
}

type process struct {
	args   []string
	cmd    *exec.Cmd
	exited <-chan error
}

// Start starts a manager with some more flags.
func Start(ctx context.Context, binary, dir string, flags ...string) (*Rig, error) {
	r := &Rig{Binary: binary, Dir: dir, processes: map[string]*process{}}
	err := r.launch(Manager, append([]string{"manager"}, flags...))
	if err == nil {
		err = r.logIn(ctx)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Rig) logIn(ctx context.Context) error {
	err := Until(ctx, "the manager has a token", func() bool {
		text, _ := os.ReadFile(filepath.Join(r.Dir, Manager, "admin.token"))
		r.Token = strings.TrimSpace(string(text))
		return r.Token != ""
	})
	if err == nil {
		r.Client, err = client.New(r.Token)
	}
	if err != nil {
		return err
	}
	return r.awaitManager(ctx)
}

func (r *Rig) awaitManager(ctx context.Context) error {
	return Until(ctx, "the manager answers", func() bool {
		_, err := r.WhoAmI(ctx)
		return err == nil
	})
}

func (r *Rig) launch(name string, args []string) error {
	p := &process{args: args}
	err := r.run(name, p)
	if err == nil {
		r.processes[name] = p
	}
	return err
}

func (r *Rig) run(name string, p *process) error {
	if err := os.MkdirAll(r.Dir, 0o700); err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(r.Dir, name+".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command := slices.Concat(r.Wrapper, []string{r.Binary, p.args[0], "--data", filepath.Join(r.Dir, name), "--listen", "127.0.0.1:0"}, p.args[1:])
	cmd := exec.Command(command[0], command[1:]...) //nolint:noctx // it runs until Kill
	cmd.Stderr = log
	exited, err := sysproc.Start(cmd)
	if err == nil {
		p.cmd, p.exited = cmd, exited
	}
	return err
}

// Join starts an agent for each name, and waits until they are ready.
func (r *Rig) Join(ctx context.Context, names []string, flags ...string) error {
	token, err := r.CreateToken(ctx, client.TokenSpec{Role: "agent"})
	for _, name := range names {
		if err == nil {
			err = r.launch(name, append([]string{"agent", "--name", name, "--join", token.Text}, flags...))
		}
	}
	if err != nil {
		return err
	}
	return r.Await(ctx, "ready", names...)
}

// Await waits until some nodes are in a state.
func (r *Rig) Await(ctx context.Context, state string, names ...string) error {
	return Until(ctx, fmt.Sprint(names, " are ", state), func() bool {
		nodes, _ := r.Nodes(ctx) // an error is one more reason to wait
		return len(names) == len(slices.DeleteFunc(nodes, func(n client.Node) bool { return n.State != state || !slices.Contains(names, n.Name) }))
	})
}

// PID returns the ID of a process.
func (r *Rig) PID(name string) int { return r.processes[name].cmd.Process.Pid }

// Signal sends a signal to a process.
func (r *Rig) Signal(name string, signal os.Signal) error {
	return r.processes[name].cmd.Process.Signal(signal)
}

// Running reports whether a process has not ended.
func (r *Rig) Running(name string) bool {
	exited := r.processes[name].exited
	return exited != nil && len(exited) == 0
}

// Exit waits for a process to end, and returns how it did.
func (r *Rig) Exit(name string) (err error) {
	if p := r.processes[name]; p.exited != nil {
		err, p.exited = <-p.exited, nil
	}
	return err
}

// Kill ends some processes as kill -9 does.
func (r *Rig) Kill(names ...string) {
	for _, name := range names {
		_ = r.Signal(name, os.Kill) // it may have ended
	}
	for _, name := range names {
		_ = r.Exit(name) // which says that it was killed
	}
}

// Restart kills a process, and starts it again with no token and some more flags.
func (r *Rig) Restart(ctx context.Context, name string, flags ...string) error {
	if err := r.Relaunch(name, flags...); err != nil {
		return err
	}
	return r.awaitManager(ctx)
}

// Relaunch is Restart, but does not wait for a manager.
func (r *Rig) Relaunch(name string, flags ...string) error {
	r.Kill(name)
	p := r.processes[name]
	if i := slices.Index(p.args, "--join"); i >= 0 {
		p.args = slices.Delete(p.args, i, i+2)
	}
	p.args = slices.Concat(p.args, flags)
	return r.run(name, p)
}

// Close kills every process.
func (r *Rig) Close() {
	for name := range r.processes {
		r.Kill(name)
	}
}

// Command returns a motley command that an admin of the cluster runs in Dir.
func (r *Rig) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.Binary, args...)
	cmd.Dir = r.Dir
	cmd.Env = append(cmd.Environ(), "MOTLEY_TOKEN="+r.Token)
	return cmd
}

// Until waits for a condition, for longer than any busy machine should need.
func Until(ctx context.Context, what string, condition func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for pause := 2 * time.Millisecond; !condition(); pause = min(pause+pause/8, 200*time.Millisecond) {
		select {
		case <-ctx.Done():
			return errors.New("gave up waiting until " + what)
		case <-time.After(pause):
		}
	}
	return nil
}
