package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"iter"

	"github.com/motley/motley/internal/api"
)

//nolint:revive // the API's OpenAPI document describes these types, and each field
type (
	FlowSpec      = api.FlowSpec
	RunID         = api.RunID
	Run           = api.Run
	RunQuery      = api.RunQuery
	RelationQuery = api.RelationQuery
	Relation      = api.Relation

	Table      = api.Table
	TraceQuery = api.TraceQuery
	Lineage    = api.Lineage
)

// SubmitFlow starts a run of a workflow.
func (c *Client) SubmitFlow(ctx context.Context, spec FlowSpec) (Run, error) {
	spec.Key = cmp.Or(spec.Key, rand.Text()) // so that a lost answer starts no second run
	return call(ctx, c, api.SubmitFlow, spec)
}

// Run describes a run, perhaps after waiting a while for its end.
func (c *Client) Run(ctx context.Context, q RunQuery) (Run, error) {
	return call(ctx, c, api.GetRun, q)
}

// Runs yields the runs that the client may see, the newest first.
func (c *Client) Runs(ctx context.Context) iter.Seq2[Run, error] {
	return pages(func(last Run) ([]Run, bool, error) {
		page, err := call(ctx, c, api.ListRuns, api.RunsQuery{Before: last.ID})
		return page.Runs, page.More, err
	})
}

// CancelRun cancels a run, and returns it once it has ended.
func (c *Client) CancelRun(ctx context.Context, id RunID) (Run, error) {
	return call(ctx, c, api.CancelRun, RunQuery{ID: id})
}

// Relation returns the files of a relation that a run has completed, for [Client.Cat] or [Client.Download].
func (c *Client) Relation(ctx context.Context, q RelationQuery) (Relation, error) {
	return call(ctx, c, api.ReadRelation, q)
}

// Select runs a query over the views of history. Its numbers come as [encoding/json.Number].
func (c *Client) Select(ctx context.Context, query string) (Table, error) {
	return call(ctx, c, api.Select, api.Statement{SQL: query})
}

// Lineage tells what made some files, and what was made from them.
func (c *Client) Lineage(ctx context.Context, q TraceQuery) (Lineage, error) {
	return call(ctx, c, api.Trace, q)
}
