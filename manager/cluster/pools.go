package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/core"
	"github.com/motley/motley/sched"
)

func defaultPool(name string) api.PoolSettings {
	return api.PoolSettings{Name: name, Weight: sched.DefaultPool.Weight}
}

func poolSet(p api.PoolSettings) core.PoolSet {
	return core.PoolSet{Name: p.Name, Settings: sched.PoolSettings{Weight: p.Weight, Min: p.Min, Max: p.Max, MaxJobs: p.MaxJobs, Order: sched.Order(p.Order)}}
}

func (s *Server) storedPools() ([]api.PoolSettings, error) {
	return catalog.Get(s.catalog, func(tx *catalog.Tx) ([]api.PoolSettings, error) { return tx.Pools(), nil })
}

func (s *Server) resumePools() error {
	pools, err := s.storedPools()
	for _, p := range pools {
		s.manager.Step(poolSet(p))
	}
	return err
}

func (s *Server) listPools(context.Context, caller, api.None) (api.Pools, error) {
	stored, err := s.storedPools()
	var statuses map[string]sched.PoolStatus
	s.manager.Inspect(func(c *core.Core) { statuses = c.Pools() })
	settings := map[string]api.PoolSettings{}
	for name := range statuses {
		settings[name] = defaultPool(name)
	}
	for _, p := range stored {
		settings[p.Name] = p
	}
	var list api.Pools
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		p, status := settings[name], statuses[name]
		p.Order = cmp.Or(p.Order, string(s.manager.Scheduling.Policy.DefaultOrder()))
		list.Pools = append(list.Pools, api.Pool{
			PoolSettings: p, Jobs: status.Jobs, QueuedJobs: status.QueuedJobs, Running: status.Running, Waiting: status.Waiting, Share: status.Share,
		})
	}
	return list, err
}

func (s *Server) setPool(_ context.Context, _ caller, change api.PoolChange) (api.None, error) {
	s.settingPools.Lock()
	defer s.settingPools.Unlock()
	p, err := catalog.Make(s.catalog, func(tx *catalog.Tx) (api.PoolSettings, error) {
		p, found := tx.Pool(change.Name)
		if !found {
			p = defaultPool(change.Name)
		}
		p = change.Apply(p)
		err := cmp.Or(api.CheckName(p.Name), poolSet(p).Settings.Check())
		for _, user := range p.Users {
			err = cmp.Or(err, api.CheckName(user))
		}
		if err != nil {
			return p, api.Invalid("pool %.63s: %v", p.Name, err)
		}
		tx.PutPool(p)
		return p, nil
	})
	if err == nil {
		s.manager.Step(poolSet(p))
	}
	return api.None{}, err
}

func (s *Server) removePool(_ context.Context, _ caller, which api.Name) (api.None, error) {
	s.settingPools.Lock()
	defer s.settingPools.Unlock()
	err := s.catalog.Update(func(tx *catalog.Tx) error {
		if !tx.RemovePool(which.Name) {
			return api.NotFound("no pool called %q has been set", which.Name)
		}
		return nil
	})
	if err == nil {
		s.manager.Step(poolSet(defaultPool(which.Name)))
	}
	return api.None{}, err
}

// checkPool says why a caller may not submit to a pool. An unknown name is refused,
// or anyone could take more shares by making up pools.
func checkPool(tx *catalog.Tx, c caller, name string) error {
	p, set := tx.Pool(name)
	switch {
	case name == c.Name:
	case !set && !tx.HasUser(name):
		names := []string{c.Name}
		for _, p := range tx.Pools() {
			if checkPool(tx, c, p.Name) == nil {
				names = append(names, p.Name)
			}
		}
		slices.Sort(names)
		return api.NotFound("there is no pool %q, only %s", name, strings.Join(slices.Compact(names), ", "))
	case c.Role == api.Admin || slices.Contains(p.Users, c.Name):
	case len(p.Users) > 0:
		return api.Forbidden("pool %s is only for %s", name, strings.Join(p.Users, ", "))
	case tx.HasUser(name):
		return api.Forbidden("pool %s is another user's own", name)
	}
	return nil
}
