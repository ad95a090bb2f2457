package sim

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/settings"
	"github.com/motley/motley/sched"
)

//go:embed clusters/*.yaml
var clusterFiles embed.FS

const maxMachines, maxClusterFile = 10_000, 4 << 20

// BuiltinCluster returns the file of the cluster "paper", "idle" or "racks".
func BuiltinCluster(name string) (io.Reader, bool) {
	text, err := clusterFiles.ReadFile("clusters/" + name + ".yaml")
	return bytes.NewReader(text), err == nil
}

// ReadCluster reads a cluster file.
func ReadCluster(r io.Reader) (Cluster, error) {
	c, loadSeconds := Cluster{LinkGigabits: 1}, 60
	text, err := io.ReadAll(io.LimitReader(r, maxClusterFile+1))
	if err != nil || len(text) > maxClusterFile {
		return c, cmp.Or(err, errors.New("longer than the limit of 4 MiB"))
	}
	top, err := settings.Document(text)
	if errors.Is(err, settings.ErrEmpty) {
		return c, fmt.Errorf("%w; it should list nodes", err)
	} else if err != nil {
		return c, err
	}
	err = settings.Keys{
		"link_gbps":    settings.Number(&c.LinkGigabits, 0.001, 10_000),
		"uplink_gbps":  settings.Number(&c.UplinkGigabits, 0.001, 1e6),
		"load_seconds": settings.Whole(&loadSeconds, 1, 86400),
		"nodes":        settings.Each(c.readMachines),
		"pools":        settings.Each(c.readPool),
	}.Read(top)
	if err != nil {
		return c, err
	}
	c.UplinkGigabits, c.LoadSeconds = cmp.Or(c.UplinkGigabits, c.LinkGigabits), float64(loadSeconds)
	if len(c.Machines) == 0 {
		return c, errors.New("the file lists no nodes")
	}
	if !slices.ContainsFunc(c.Machines, func(m Machine) bool { return !m.Down && m.MemoryBytes >= taskMemory }) {
		return c, settings.At(top, fmt.Errorf("no node is up and has the %s that a task needs", humanize.IBytes(taskMemory)))
	}
	if len(c.Pools) > 0 && !slices.ContainsFunc(c.Pools, func(p Pool) bool { return p.Submits > 0 }) {
		return c, errors.New("no pool submits any jobs")
	}
	return c, nil
}

func (c *Cluster) readMachines(n *yaml.Node) error {
	m, count := Machine{Rack: "default", Speed: 1}, 1
	err := settings.Keys{
		"name": settings.Text(&m.Name), "rack": settings.Text(&m.Rack), "count": settings.Whole(&count, 0, maxMachines),
		"cores": settings.Number(&m.Cores, 0.1, 4096), "memory": settings.Size(&m.MemoryBytes, 1<<20, 1<<50), "speed": settings.Number(&m.Speed, 0.01, 100),
		"load": settings.OneOrMore(&m.Loads, settings.Percentage), "load_deviation": settings.Percentage(&m.LoadDeviation), "down": settings.Flag(&m.Down),
	}.Read(n)
	switch {
	case err != nil:
		return err
	case m.Cores == 0:
		return errors.New("a node needs cores")
	case len(c.Machines)+count > maxMachines:
		return fmt.Errorf("more than the limit of %d nodes", maxMachines)
	}
	m.MemoryBytes = cmp.Or(m.MemoryBytes, int64(sched.Capacity{Cores: m.Cores}.Slots())*(4<<30))
	for range count {
		one := m
		if m.Name == "" || count > 1 {
			one.Name = fmt.Sprint(cmp.Or(m.Name, m.Rack), "-", len(c.Machines)+1)
		}
		c.Machines = append(c.Machines, one)
	}
	return nil
}

func (c *Cluster) readPool(n *yaml.Node) error {
	const most = 1 << 30 // Check has the real limits
	p := Pool{PoolSettings: sched.DefaultPool, Submits: 1}
	err := settings.Keys{
		"name": settings.Text(&p.Name), "submits": settings.Number(&p.Submits, 0, 1e6),
		"weight": settings.Number(&p.Weight, -most, most), "order": settings.Text(&p.Order),
		"min": settings.Whole(&p.Min, 0, most), "max": settings.Whole(&p.Max, 0, most), "max_jobs": settings.Whole(&p.MaxJobs, 0, most),
	}.Read(n)
	p.Order = sched.Order(strings.ToLower(string(p.Order)))
	if slices.ContainsFunc(c.Pools, func(other Pool) bool { return other.Name == p.Name }) {
		err = cmp.Or(err, fmt.Errorf("an earlier pool is called %s too", p.Name))
	}
	if p.Name == "" {
		err = cmp.Or(err, errors.New("a pool needs a name"))
	}
	c.Pools = append(c.Pools, p)
	return cmp.Or(err, api.CheckName(p.Name), p.Check())
}
