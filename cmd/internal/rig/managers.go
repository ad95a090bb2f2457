package rig

import (
	"context"
	"slices"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/sdk/client"
)

// JoinManager starts another manager, with the flags of the first.
func (r *Rig) JoinManager(ctx context.Context, name string) error {
	token, err := r.CreateToken(ctx, client.TokenSpec{Role: api.Manager})
	if err != nil {
		return err
	}
	return r.launch(name, append(slices.Clone(r.processes[Manager].args), "--name", name, "--join", token.Text))
}

// AddManagers starts more managers, and waits until three keep the log.
func (r *Rig) AddManagers(ctx context.Context, names ...string) error {
	for _, name := range names {
		if err := r.JoinManager(ctx, name); err != nil {
			return err
		}
	}
	return r.AwaitManagers(ctx)
}

// AwaitManagers waits until three managers are up and keep the log.
func (r *Rig) AwaitManagers(ctx context.Context) error {
	return Until(ctx, "three managers vote", func() bool {
		managers, _ := r.Managers(ctx) // an error is one more reason to wait
		return len(slices.DeleteFunc(managers, func(m client.Manager) bool { return m.State != api.Leading && m.State != api.Following })) == 3
	})
}

// StartRestored starts the first manager from a folder that has been restored, wherever it then listens.
func (r *Rig) StartRestored(ctx context.Context) error {
	if err := r.launch(Manager, r.processes[Manager].args); err != nil {
		return err
	}
	return r.logIn(ctx)
}

// Launch starts a process, and waits for nothing.
func (r *Rig) Launch(name string, args ...string) error { return r.launch(name, args) }

// Leader returns the name of the process that leads.
func (r *Rig) Leader(ctx context.Context) (name string, err error) {
	managers, err := r.Managers(ctx)
	for _, m := range managers {
		if m.State == api.Leading {
			if name = m.Name; r.processes[name] == nil {
				name = Manager // which is called after its host
			}
		}
	}
	return name, err
}
