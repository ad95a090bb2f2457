package api

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The calls on pools.
var (
	ListPools  = Call[None, Pools]{"pools/list", Viewer, Repeatable, "List the pools that have settings or jobs"}
	SetPool    = Call[PoolChange, None]{"pools/set", Admin, Repeatable, "Create a pool, or change some of its settings"}
	RemovePool = Call[Name, None]{"pools/remove", Admin, Once, "Forget a pool's settings"}
)

// PoolSettings say how a pool shares the cluster with others, and how its jobs share the pool.
type PoolSettings struct {
	Name    string   `json:"name"`
	Weight  float64  `json:"weight"`
	Min     int      `json:"min" doc:"Containers that it gets before any other pool gets more than its own minimum"`
	Max     int      `json:"max" doc:"Containers; 0 is no limit"`
	MaxJobs int      `json:"max_jobs" doc:"That run at once; 0 is no limit"`
	Order   string   `json:"order" doc:"Of its jobs: finish, fair or fifo"`
	Users   []string `json:"users,omitempty" doc:"Who may submit to it, if not everyone"`
}

// A Pool is a pool as it stands.
type Pool struct {
	PoolSettings
	Jobs       int     `json:"jobs"`
	QueuedJobs int     `json:"queued_jobs" doc:"Held back by max_jobs"`
	Running    int     `json:"running"`
	Waiting    int     `json:"waiting" doc:"Tasks that lack only a container"`
	Share      float64 `json:"share" doc:"Its fair share of the containers in use"`
}

// Pools is a list of pools.
type Pools struct {
	Pools []Pool `json:"pools"`
}

// A PoolChange sets what it gives, and keeps the rest.
type PoolChange struct {
	Name    string    `json:"name"`
	Weight  *float64  `json:"weight,omitempty"`
	Min     *int      `json:"min,omitempty"`
	Max     *int      `json:"max,omitempty"`
	MaxJobs *int      `json:"max_jobs,omitempty"`
	Order   *string   `json:"order,omitempty" doc:"Empty for the scheduler's own"`
	Users   *[]string `json:"users,omitempty"`
}

// Apply returns p as the change would leave it.
func (c PoolChange) Apply(p PoolSettings) PoolSettings {
	return PoolSettings{
		Name: p.Name, Weight: *cmp.Or(c.Weight, &p.Weight), Min: *cmp.Or(c.Min, &p.Min), Max: *cmp.Or(c.Max, &p.Max),
		MaxJobs: *cmp.Or(c.MaxJobs, &p.MaxJobs), Order: strings.ToLower(*cmp.Or(c.Order, &p.Order)), Users: *cmp.Or(c.Users, &p.Users),
	}
}

// A Priority is a job's standing within its pool.
type Priority string

// Priorities lists them, the lowest first.
var Priorities = []Priority{"very-low", "low", Normal, "high", "very-high"}

// Normal is the priority of a job that names none.
const Normal Priority = "normal"

// ParsePriority reads a priority, as Hadoop spells it too.
func ParsePriority(text string) (Priority, error) {
	if p := Priority(strings.ReplaceAll(strings.ToLower(text), "_", "-")); slices.Contains(Priorities, p) {
		return p, nil
	}
	return "", fmt.Errorf("not one of %v", Priorities)
}

// Steps returns how far p is above Normal.
func (p Priority) Steps() int { return slices.Index(Priorities, p) - slices.Index(Priorities, Normal) }
