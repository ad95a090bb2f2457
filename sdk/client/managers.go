package client

import (
	"context"
	"io"

	"github.com/motley/motley/internal/api"
)

//nolint:revive // the API's OpenAPI document describes these types, and each field
type (
	Manager     = api.ManagerStatus
	CatalogCopy = api.Copy
)

// Managers lists the cluster's managers.
func (c *Client) Managers(ctx context.Context) ([]Manager, error) {
	list, err := call(ctx, c, api.ListManagers, api.None{})
	return list.Managers, err
}

// RemoveManager removes a manager that does not lead.
func (c *Client) RemoveManager(ctx context.Context, name string) error {
	return tell(ctx, c, api.RemoveManager, api.Name{Name: name})
}

// Addresses returns those that the managers last gave as theirs, or nil if none has answered. A
// Client follows them by itself. A program can keep them for [Client.Learn], since its token
// has only the managers of its day.
func (c *Client) Addresses() []string { return c.conn.Managers() }

// Learn adds addresses at which a manager of the cluster may be.
func (c *Client) Learn(addresses ...string) { c.conn.Learn(addresses...) }

// Backup returns a new backup of the catalog, which only the recovery key opens.
func (c *Client) Backup(ctx context.Context) (backup io.ReadCloser, err error) {
	err = c.persist(ctx, api.Repeatable, func() (err error) {
		backup, err = c.conn.Get(ctx, api.BackupPath)
		return err
	})
	return backup, err
}

// ConfirmRestore lets a cluster whose manager was restored delete pieces again.
func (c *Client) ConfirmRestore(ctx context.Context) error {
	return tell(ctx, c, api.ConfirmRestore, api.None{})
}
