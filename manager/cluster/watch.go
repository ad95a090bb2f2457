package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/manager/trend"
	"github.com/motley/motley/sched"
)

const trendPeriod = 2 * time.Second

// trends are those of each node by its name, of all of them under "", and of each pool.
type trends struct {
	mu           sync.Mutex
	nodes, pools trendSet
}

type trendSet map[string]*trend.Trend

var (
	nodeNumbers = []string{"own_cores", "others_cores", "machine_cores", "own_memory_bytes", "others_memory_bytes", "machine_memory_bytes", "eac", "running"}
	poolNumbers = []string{"share", "running", "waiting"}
)

// add takes a sample, unless so many others have trends that there is no room for a new one.
func (set trendSet) add(name string, now time.Time, values ...float64) {
	const most = 5000
	if set[name] == nil && len(set) < most {
		set[name] = trend.New(len(values))
	}
	if t := set[name]; t != nil {
		t.Add(now, values...)
	}
}

func (s *Server) sampleTrends() {
	nodes, _ := s.listNodes(s.ctx, caller{}, api.None{}) // a catalog that fails stops the manager
	var pools map[string]sched.PoolStatus
	s.manager.Inspect(func(c *core.Core) { pools = c.Pools() })
	t, now, total := &s.trends, time.Now(), make([]float64, len(nodeNumbers))
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, n := range nodes.Nodes {
		if !n.Connected {
			continue
		}
		values := []float64{
			n.OwnCores, n.OthersCores, n.MachineCores, float64(n.OwnMemoryBytes), float64(n.OthersMemoryBytes), float64(n.MachineMemoryBytes), float64(n.EAC), float64(n.Running),
		}
		t.nodes.add(n.Name, now, values...)
		for i, value := range values {
			total[i] += value
		}
	}
	t.nodes.add("", now, total...)
	for name, p := range pools {
		t.pools.add(name, now, p.Share, float64(p.Running), float64(p.Waiting))
	}
	for name, idle := range t.pools {
		if last := idle.Last; !last.Equal(now) {
			t.pools.add(name, now, 0, 0, 0)
			idle.Last = last // which is when it last had jobs
		}
	}
	for _, set := range []trendSet{t.nodes, t.pools} {
		maps.DeleteFunc(set, func(_ string, old *trend.Trend) bool { return now.Sub(old.Last) > trend.Day })
	}
}

// showTrend serves one of a set.
func (s *Server) showTrend(set trendSet, names []string) func(context.Context, caller, api.TrendQuery) (api.Trend, error) {
	return func(_ context.Context, _ caller, q api.TrendQuery) (api.Trend, error) {
		span := trend.Hour
		if q.Day {
			span = trend.Day
		}
		answer := api.Trend{Seconds: span.Seconds(), Names: names}
		s.trends.mu.Lock()
		defer s.trends.mu.Unlock()
		if t := set[q.Name]; t != nil {
			answer.Means = t.Means(time.Now(), span)
		}
		return answer, nil
	}
}

func (s *Server) poolsLately(context.Context, caller, api.None) (api.Names, error) {
	s.trends.mu.Lock()
	defer s.trends.mu.Unlock()
	pools := s.trends.pools
	names := slices.Sorted(maps.Keys(pools))
	slices.SortStableFunc(names, func(a, b string) int { return pools[b].Last.Compare(pools[a].Last) })
	return api.Names{Names: names}, nil
}

func (s *Server) getNode(ctx context.Context, c caller, which api.Name) (api.NodeDetail, error) {
	nodes, err := s.listNodes(ctx, c, api.None{})
	i := slices.IndexFunc(nodes.Nodes, func(n api.Node) bool { return n.Name == which.Name })
	if err != nil || i < 0 {
		return api.NodeDetail{}, cmp.Or(err, api.NotFound("no node is called %.80q", which.Name))
	}
	n, reader := nodes.Nodes[i], c.Name
	if c.Role == api.Admin {
		reader = ""
	}
	member, _ := s.roster.Node(n.ID)
	return catalog.Get(s.catalog, func(tx *catalog.Tx) (api.NodeDetail, error) {
		return api.NodeDetail{Node: n, Mode: member.Mode, TaskMemoryBytes: defaultTaskMemory, Tasks: tx.TasksOn(n.ID, c.watches()), Holdings: tx.HoldingsOn(n.ID, reader)}, nil
	})
}

func (s *Server) jobTimeline(_ context.Context, c caller, q api.TimelineQuery) (api.Timeline, error) {
	if _, err := s.findJob(c, q.ID, true); err != nil {
		return api.Timeline{}, err
	}
	page, err := catalog.Get(s.catalog, func(tx *catalog.Tx) (api.Timeline, error) { return tx.Timeline(q.ID, q.Before), nil })
	for i, span := range page.Spans {
		node, _ := s.roster.Node(peer.ID(span.Node))
		page.Spans[i].Node = node.Name
	}
	return page, err
}

func (s *Server) filesAtRisk(_ context.Context, c caller, _ api.None) (api.Risks, error) {
	return catalog.Get(s.catalog, func(tx *catalog.Tx) (risks api.Risks, _ error) {
		var entries []catalog.Entry
		endangered := s.keeper.Endangered()
		for _, file := range slices.Sorted(maps.Keys(endangered)) {
			if e, err := s.session(tx, c).FindID(file); err == nil && e.Trash == 0 {
				entries = append(entries, e)
			}
		}
		for i, health := range s.keeper.Health(tx, entries) {
			if health.Survives < health.Intended {
				risks.Files = append(risks.Files, api.Risk{Health: health, Repairing: endangered[entries[i].ID]})
			}
		}
		slices.SortStableFunc(risks.Files, func(a, b api.Risk) int { return a.Survives - b.Survives })
		return risks, nil
	})
}
