package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/durable"
)

// packagedBinary is what the units run. This process may be another build.
const packagedBinary = "/usr/bin/motley"

// A unit is one of the services in packaging/. Its user, its data folder and its
// file of flags have its name.
type unit struct {
	name   string
	server string // the command that it runs
	user   *syscall.Credential
}

func openUnit(server string) (u unit, err error) {
	u = unit{name: "motley-" + server, server: server}
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		return u, fmt.Errorf("systemd does not run this machine; have your service manager run 'motley %s'", server)
	}
	if _, err := os.Stat("/lib/systemd/system/" + u.name + ".service"); err != nil {
		return u, fmt.Errorf("%s.service is not installed; it comes with Motley's Debian package", u.name)
	}
	if os.Geteuid() != 0 {
		return u, errors.New("only root can set up a service; run this with sudo")
	}
	u.user, err = credentialOf(u.name)
	return u, err
}

func (u unit) dataDir() string   { return "/var/lib/" + u.name }
func (u unit) flagsFile() string { return "/etc/default/" + u.name }

// hasFlags reports whether u has been set up before.
func (u unit) hasFlags() bool {
	_, err := os.Stat(u.flagsFile())
	return err == nil
}

// setUp starts u with new flags, now and at every boot. If a trial of them
// fails, it leaves u as it was.
func (u unit) setUp(ctx context.Context, token *auth.Token, flags *keptFlags) error {
	wasRunning := u.systemctl(ctx, "is-active") == nil
	if err := u.systemctl(ctx, "stop"); err != nil { // which frees its folder and its port
		return err
	}
	err := u.try(ctx, token, flags.args)
	if err == nil {
		text := fmt.Sprintf("# Flags for 'motley %s'. After a change, run: systemctl restart %s\n%s", u.server, u.name, flags.assignment())
		err = durable.WriteFile(u.flagsFile(), []byte(text), 0o644)
	}
	if err != nil {
		if wasRunning {
			err = errors.Join(err, u.systemctl(ctx, "start"))
		}
		return err
	}
	if err := u.systemctl(ctx, "enable", "--now"); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s is running with %s, and starts at boot. Its log: journalctl -u %[1]s\n\n", u.name, cmp.Or(strings.Join(flags.args, " "), "no flags"))
	return nil
}

// try runs the server as u's user until it has its place in a cluster. So the admin
// sees what goes wrong, and the service itself never needs the token.
func (u unit) try(ctx context.Context, token *auth.Token, flags []string) error {
	if err := cmp.Or(os.MkdirAll(u.dataDir(), 0o700), u.own(u.dataDir())); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, packagedBinary, slices.Concat([]string{u.server, "--data", u.dataDir(), "--" + setUpFlag}, flags)...)
	if token != nil {
		cmd.Args, cmd.Stdin = append(cmd.Args, "--join", "-"), strings.NewReader(token.Encode())
	}
	// It is given nothing of root's: no variables, and by way of a pipe, no terminal.
	cmd.Dir, cmd.Env, cmd.Stderr = "/", []string{}, struct{ io.Writer }{os.Stderr}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: u.user, Setsid: true}
	err := cmd.Run()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		if err = fmt.Errorf("the %s did not start as the user %s, so its service is unchanged", u.server, u.name); exit.ExitCode() == exitUsage {
			return usageError{err}
		}
	}
	return err
}

// systemctl goes on after an interrupt, which must not leave a service stopped.
func (u unit) systemctl(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "systemctl", append(args, u.name)...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd, err, bytes.TrimSpace(output))
	}
	return nil
}
