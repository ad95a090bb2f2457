package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/peer"
)

// A Snapshot is a cluster at one scrape. Since nothing is kept from the last, the
// series of a removed node end with it.
type Snapshot struct {
	Nodes      []api.Node
	Pools      []api.Pool
	Safety     api.Safety
	Managers   []api.ManagerStatus
	Copies     []api.Copy
	Jobs, Runs int // that have not ended
}

// Describe sends nothing, which spares the registry a second pass over the nodes.
func (Snapshot) Describe(chan<- *prometheus.Desc) {}

// Collect sends every series.
func (s Snapshot) Collect(out chan<- prometheus.Metric) {
	f := families(out)
	f.gauge("jobs_active", "Jobs that have been submitted and have not ended.")(float64(s.Jobs))
	f.gauge("runs_active", "Runs of workflows that have not ended.")(float64(s.Runs))
	f.managers(s.Managers, s.Copies)
	f.members(s.Nodes)
	f.loads(s.Nodes)
	f.storage(s.Nodes)
	f.pools(s.Pools)
	f.safety(s.Safety)
}

// families declares metrics. Each is a function that sends one series.
type families chan<- prometheus.Metric

type family func(value float64, labels ...string)

func (f families) declare(kind prometheus.ValueType, name, help string, labels ...string) family {
	desc := prometheus.NewDesc("motley_"+name, help, labels, nil)
	return func(value float64, labels ...string) {
		f <- prometheus.MustNewConstMetric(desc, kind, value, labels...)
	}
}

func (f families) gauge(name, help string, labels ...string) family {
	return f.declare(prometheus.GaugeValue, name, help, labels...)
}

func (f families) managers(managers []api.ManagerStatus, copies []api.Copy) {
	state := f.gauge("manager_state", "1 for the state that a manager is in.", "manager", "state")
	for _, m := range managers {
		state(1, m.Name, m.State)
	}
	age := f.gauge("catalog_copy_age_seconds", "How far a node's copy of the catalog is behind.", "node")
	for _, c := range copies {
		if !c.Time.IsZero() {
			age(time.Since(c.Time).Round(time.Millisecond).Seconds(), c.Node)
		}
	}
}

func (f families) members(nodes []api.Node) {
	info := f.gauge("node_info", "What a node is. Version and engine are empty if it has not said.", "node", "rack", "platform", "version", "engine")
	state := f.gauge("node_state", "1 for the state that a node is in.", "node", "state")
	eac := f.gauge("node_eac", "Elastic available containers, for tasks of the default size.", "node")
	running := f.gauge("node_running_tasks", "Tasks that are running.", "node")
	speed := f.gauge("node_speed_ratio", "The speed of one core, over that of the median node.", "node")
	for _, n := range nodes {
		info(1, n.Name, n.Rack, n.Platform, n.Version, n.Engine)
		state(1, n.Name, n.State)
		eac(float64(n.EAC), n.Name)
		running(float64(n.Running), n.Name)
		speed(n.Speed, n.Name)
	}
}

// loads leaves out the nodes that are down, which are not idle but unknown.
func (f families) loads(nodes []api.Node) {
	cores := f.gauge("node_cpu_cores", "Cores that the machine has.", "node")
	offeredCores := f.gauge("node_cpu_offered_cores", "Cores that are offered to tasks.", "node")
	usedCores := f.gauge("node_cpu_used_cores", "Cores in use, by motley or by others.", "node", "by")
	memory := f.gauge("node_memory_bytes", "Memory that the machine has.", "node")
	offeredMemory := f.gauge("node_memory_offered_bytes", "Memory that is offered to tasks.", "node")
	usedMemory := f.gauge("node_memory_used_bytes", "Memory in use, by motley or by others.", "node", "by")
	skew := f.gauge("node_clock_skew_seconds", "How far a node's clock is ahead of the manager's.", "node")
	received := f.declare(prometheus.CounterValue, "node_received_bytes_total", "Bytes read from other nodes, for tasks or for moves.", "node", "purpose", "route")
	for _, n := range nodes {
		if !n.Connected {
			continue
		}
		offeredCores(n.Cores, n.Name)
		offeredMemory(float64(n.MemoryBytes), n.Name)
		usedCores(n.OthersCores, n.Name, "others")
		usedMemory(float64(n.OthersMemoryBytes), n.Name, "others")
		for purpose, t := range map[string]peer.Traffic{"tasks": n.Fetched, "moves": n.Moved} {
			received(float64(t.InRackBytes), n.Name, purpose, "in_rack")
			received(float64(t.CrossRackBytes), n.Name, purpose, "cross_rack")
		}
		if n.MachineCores == 0 { // an older agent
			continue
		}
		cores(n.MachineCores, n.Name)
		memory(float64(n.MachineMemoryBytes), n.Name)
		usedCores(n.OwnCores, n.Name, "motley")
		usedMemory(float64(n.OwnMemoryBytes), n.Name, "motley")
		skew(n.ClockSkewSeconds, n.Name)
	}
}

func (f families) storage(nodes []api.Node) {
	used := f.gauge("node_storage_used_bytes", "The size of the pieces that a node holds.", "node")
	free := f.gauge("node_storage_free_bytes", "Room for more pieces, above the reserve and within the node's limit.", "node")
	failed := f.gauge("node_failed_disks", "Disks that cannot be used.", "node")
	for _, n := range nodes {
		if !n.Connected || !n.Stores {
			continue
		}
		var disks float64
		for _, d := range n.Space.Disks {
			if d.Problem != "" {
				disks++
			}
		}
		used(float64(n.Space.UsedBytes), n.Name)
		free(float64(n.Space.FreeBytes), n.Name)
		failed(disks, n.Name)
	}
}

func (f families) pools(pools []api.Pool) {
	running := f.gauge("pool_running_tasks", "Tasks that are running.", "pool")
	waiting := f.gauge("pool_waiting_tasks", "Tasks that could run if they had a container.", "pool")
	queued := f.gauge("pool_queued_jobs", "Jobs that wait for the pool's limit of running jobs.", "pool")
	share := f.gauge("pool_share_containers", "The pool's fair share.", "pool")
	for _, p := range pools {
		running(float64(p.Running), p.Name)
		waiting(float64(p.Waiting), p.Name)
		queued(float64(p.QueuedJobs), p.Name)
		share(float64(p.Share), p.Name)
	}
}

func (f families) safety(s api.Safety) {
	if s.Surveyed.IsZero() {
		return
	}
	f.gauge("storage_survey_timestamp_seconds", "When the stripes were last surveyed.")(float64(s.Surveyed.Unix()))
	stripes := f.gauge("storage_stripes", "Stripes, by how many of their pieces are in reach.", "state")
	stripes(float64(s.Healthy), "healthy")
	stripes(float64(s.Degraded), "degraded")
	stripes(float64(s.Unreadable), "unreadable")
	moves := f.gauge("storage_pending_moves", "What is left of the block mover's round.", "kind")
	moves(float64(s.Repairs), "repair")
	moves(float64(s.Moves), "other")
	if s.Stripes() > 0 {
		f.gauge("storage_survivable_failures", "How many more nodes or disks may fail before some stripe is lost.")(float64(s.Survives))
	}
}
