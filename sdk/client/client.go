// Package client talks to a Motley cluster. The motley command is built on it.
//
//	c, err := client.New(os.Getenv("MOTLEY_TOKEN"))
//	...
//	_, err = c.Put(ctx, "logs", "/logs", client.PutOptions{Policy: "rs-3-2"})
//
// Data goes straight to and from the nodes. Once a Client has reached its manager,
// its calls wait out a restart or a change of leader. A refusal is an [*Error].
package client

import (
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/motley/motley/dfs/transfer"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/retry"
)

// Error is a refusal by the manager.
type Error = api.Error

//nolint:revive // the API's OpenAPI document describes these types, and each field
type (
	Role      = api.Role
	Token     = api.Token
	TokenSpec = api.TokenSpec
	NewToken  = api.NewToken

	Node = api.Node
	Mode = api.Mode

	Pool         = api.Pool
	PoolSettings = api.PoolSettings
	PoolChange   = api.PoolChange
	Priority     = api.Priority

	File    = api.File
	Policy  = layout.Policy
	Stripe  = layout.Stripe
	Usage   = api.Usage
	Health  = api.Health
	Safety  = api.Safety
	Removal = api.Removal

	GatherPlan = api.GatherPlan
	BlockMove  = api.BlockMove
	Traffic    = peer.Traffic

	JobID        = plan.JobID
	Job          = api.Job
	JobSpec      = api.JobSpec
	JobOptions   = api.JobOptions
	Source       = api.Source
	Program      = api.Program
	ProgramUsage = plan.Usage
	Format       = input.Format
	TaggedInput  = api.TaggedInput
	Streaming    = api.Streaming
	Attempt      = api.Attempt
	Failure      = api.Failure
)

// How long a call waits for a manager that has never answered, and for one that has.
const firstPatience, restartPatience = 2 * time.Second, 5 * time.Minute

// A Client is safe for concurrent use.
type Client struct {
	// Warn, if set, is told of troubles that a call is waiting out or going round.
	Warn func(error)

	cluster auth.Cluster
	conn    *api.Conn
	pieces  transfer.Client
	reached atomic.Bool
}

// New returns a Client for the cluster that a token names.
func New(token string) (*Client, error) {
	t, err := auth.ParseToken(token)
	if err != nil {
		return nil, err
	}
	return &Client{cluster: t.Cluster, conn: api.NewConn(t), pieces: transfer.Client{Peers: peer.NewClient(t.Cluster)}}, nil
}

// Close closes the client's idle connections.
func (c *Client) Close() {
	c.conn.Close()
	c.pieces.Peers.Close()
}

func call[In, Out any](ctx context.Context, c *Client, which api.Call[In, Out], in In) (out Out, err error) {
	if which.Effect == api.Repeatable {
		ctx = api.WithHeader(ctx, http.Header{api.KeyHeader: {rand.Text()}})
	}
	err = c.persist(ctx, which.Effect, func() (err error) {
		out, err = api.Do(ctx, c.conn, which, in)
		return err
	})
	return out, err
}

// persist repeats a request for as long as that is safe, and the managers may yet answer it.
func (c *Client) persist(ctx context.Context, effect api.Effect, request func() error) error {
	began := time.Now()
	return retry.For(ctx, restartPatience, func() (again bool, err error) {
		err = request()
		unreachable, unsent := errors.AsType[*api.UnreachableError](err)
		switch refusal, refused := errors.AsType[*api.Error](err); {
		case refused && refusal.Status == http.StatusTooManyRequests:
			return true, err
		case err == nil || refused && refusal.Status != http.StatusServiceUnavailable:
			c.reached.Store(true)
			return false, err
		case ctx.Err() != nil || !unsent && effect == api.Once:
			return false, err
		case !c.reached.Load() && c.conn.Managers() == nil:
			return time.Since(began) < firstPatience, err
		case unsent && c.Warn != nil:
			c.Warn(errors.New(strings.TrimSuffix("waiting for the manager to come back: "+unreachable.Excuse, ": ")))
		}
		return true, err
	})
}

// tell makes a call that has no answer.
func tell[In any](ctx context.Context, c *Client, which api.Call[In, api.None], in In) error {
	_, err := call(ctx, c, which, in)
	return err
}

// pages yields the items of each page. Next is given the last item so far, or the
// zero one. An error ends the sequence.
func pages[T any](next func(last T) (page []T, more bool, err error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var last T
		for more := true; more; {
			var page []T
			var err error
			if page, more, err = next(last); err != nil {
				yield(last, err)
				return
			}
			for _, last = range page {
				if !yield(last, nil) {
					return
				}
			}
		}
	}
}

// WhoAmI describes the client's token.
func (c *Client) WhoAmI(ctx context.Context) (Token, error) {
	return call(ctx, c, api.WhoAmI, api.None{})
}

// CreateToken creates a token.
func (c *Client) CreateToken(ctx context.Context, spec TokenSpec) (NewToken, error) {
	return call(ctx, c, api.CreateToken, spec)
}

// Tokens lists the cluster's tokens.
func (c *Client) Tokens(ctx context.Context) ([]Token, error) {
	list, err := call(ctx, c, api.ListTokens, api.None{})
	return list.Tokens, err
}

// RevokeToken revokes the token with an ID, or all with a name, and returns them.
func (c *Client) RevokeToken(ctx context.Context, idOrName string) ([]Token, error) {
	list, err := call(ctx, c, api.RevokeToken, api.Name{Name: idOrName})
	return list.Tokens, err
}

// Nodes lists the cluster's nodes.
func (c *Client) Nodes(ctx context.Context) ([]Node, error) {
	list, err := call(ctx, c, api.ListNodes, api.None{})
	return list.Nodes, err
}

// SetMode makes a node "active", "paused" or "draining".
func (c *Client) SetMode(ctx context.Context, node string, mode Mode) error {
	return tell(ctx, c, api.SetMode, api.ModeChange{Name: node, Mode: mode})
}

// RemoveNode removes a node. Unless forced, it must hold no pieces. No file may need it.
func (c *Client) RemoveNode(ctx context.Context, node string, force bool) error {
	return tell(ctx, c, api.RemoveNode, api.NodeRemoval{Name: node, Force: force})
}

// AbandonNode removes a node, and so loses the files that cannot be read without it.
func (c *Client) AbandonNode(ctx context.Context, node string) error {
	return tell(ctx, c, api.RemoveNode, api.NodeRemoval{Name: node, Force: true, LoseFiles: true})
}

// Pools lists the pools that have settings or jobs.
func (c *Client) Pools(ctx context.Context) ([]Pool, error) {
	list, err := call(ctx, c, api.ListPools, api.None{})
	return list.Pools, err
}

// SetPool creates a pool, or changes some of its settings.
func (c *Client) SetPool(ctx context.Context, change PoolChange) error {
	return tell(ctx, c, api.SetPool, change)
}

// RemovePool forgets a pool's settings. Its jobs go on.
func (c *Client) RemovePool(ctx context.Context, name string) error {
	return tell(ctx, c, api.RemovePool, api.Name{Name: name})
}
