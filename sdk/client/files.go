package client

import (
	"context"
	"iter"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/layout"
)

// Stat describes a file or folder. A path in a cluster starts with "/".
func (c *Client) Stat(ctx context.Context, path string) (File, error) {
	return call(ctx, c, api.GetFile, api.Path{Path: path})
}

// List yields what is in a folder, or the file at path.
func (c *Client) List(ctx context.Context, path string, recursive bool) iter.Seq2[File, error] {
	return pages(func(last File) ([]File, bool, error) {
		page, err := call(ctx, c, api.ListFiles, api.FileQuery{Path: path, Recursive: recursive, After: last.Path})
		return page.Files, page.More, err
	})
}

// Match returns the files that a job would read for a file, folder or glob.
func (c *Client) Match(ctx context.Context, pattern string) ([]File, error) {
	list, err := call(ctx, c, api.MatchFiles, api.Path{Path: pattern})
	return list.Files, err
}

// Stripes yields the stripes of a file, with the nodes that hold their pieces.
func (c *Client) Stripes(ctx context.Context, f File) iter.Seq2[Stripe, error] {
	return pages(func(last Stripe) ([]Stripe, bool, error) {
		page, err := c.locate(ctx, f, last.Offset+last.Size)
		return page, len(page) > 0, err
	})
}

func (c *Client) locate(ctx context.Context, f File, offset int64) ([]Stripe, error) {
	if offset >= f.Size {
		return nil, nil
	}
	located, err := call(ctx, c, api.Locate, api.Ranges{Ranges: []layout.Range{{File: f.ID, Offset: offset, Size: f.Size - offset}}})
	if err != nil {
		return nil, err
	}
	return located.Stripes[0], nil
}

// Usage totals the files at or below a path.
func (c *Client) Usage(ctx context.Context, path string) (Usage, error) {
	return call(ctx, c, api.GetUsage, api.Path{Path: path})
}

// Check yields how safe each file at or below a path is. With verify, the nodes
// first read every piece.
func (c *Client) Check(ctx context.Context, path string, verify bool) iter.Seq2[Health, error] {
	return pages(func(last Health) ([]Health, bool, error) {
		page, err := call(ctx, c, api.CheckFiles, api.Check{Path: path, After: last.Path, Verify: verify})
		return page.Files, page.More, err
	})
}

// Safety tells how safe all stored data is, without reading any of it.
func (c *Client) Safety(ctx context.Context) (Safety, error) {
	return call(ctx, c, api.GetSafety, api.None{})
}

// MakeFolder makes a folder, and those above it.
func (c *Client) MakeFolder(ctx context.Context, path string) error {
	return tell(ctx, c, api.MakeFolder, api.Path{Path: path})
}

// Move renames a file or folder, or moves it into the folder at to.
func (c *Client) Move(ctx context.Context, from, to string) error {
	return tell(ctx, c, api.Move, api.Rename{From: from, To: to})
}

// Remove moves a file or folder to the trash.
func (c *Client) Remove(ctx context.Context, r Removal) error { return tell(ctx, c, api.Remove, r) }

// Trash lists what has been removed at or below a path, the latest first.
func (c *Client) Trash(ctx context.Context, path string) ([]File, error) {
	list, err := call(ctx, c, api.ListTrash, api.Path{Path: path})
	return list.Files, err
}

// Restore brings back what was last removed from a path.
func (c *Client) Restore(ctx context.Context, path string) error {
	return tell(ctx, c, api.Restore, api.Path{Path: path})
}

// Share lets everyone read all that is at or below a path, or stops them.
func (c *Client) Share(ctx context.Context, path string, shared bool) error {
	return tell(ctx, c, api.Share, api.Sharing{Path: path, Shared: shared})
}

// SetPolicy sets the policy of all that is at or below a path. The cluster then
// applies it in the background, and [Client.Check] tells how far it has come.
func (c *Client) SetPolicy(ctx context.Context, path string, policy Policy) error {
	return tell(ctx, c, api.SetPolicy, api.PolicyChange{Path: path, Policy: policy})
}

// PlanGathering returns the moves that would bring together blocks that jobs read
// together, and what they should save. It is for admins.
func (c *Client) PlanGathering(ctx context.Context) (GatherPlan, error) {
	return call(ctx, c, api.PlanGathering, api.None{})
}
