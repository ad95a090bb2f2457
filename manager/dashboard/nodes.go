package dashboard

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/motley/motley/internal/api"
)

const nodesPerPage = 100

// A nodeRow is a node, or the sum of several, with its bars.
type nodeRow struct {
	api.Node
	CPU, Memory, Room, Disk bar
	DiskProblems            int
}

func newNodeRow(n api.Node) nodeRow {
	row := nodeRow{Node: n}
	allCores, allMemory := cmp.Or(n.MachineCores, n.Cores), float64(cmp.Or(n.MachineMemoryBytes, n.MemoryBytes))
	own, others := float64(n.OwnMemoryBytes), float64(n.OthersMemoryBytes)
	const whose = "Motley %s, other programs %s, of %s"
	row.CPU = newBar("split", n.OwnCores, n.OthersCores, allCores, fmt.Sprintf("%s + %s of %s cores", cores(n.OwnCores), cores(n.OthersCores), cores(allCores)),
		fmt.Sprintf(whose+" cores", cores(n.OwnCores), cores(n.OthersCores), cores(allCores)))
	row.Memory = newBar("split", own, others, allMemory, fmt.Sprintf("%s + %s of %s GiB", cores(own/(1<<30)), cores(others/(1<<30)), cores(allMemory/(1<<30))),
		fmt.Sprintf(whose, memory(own), memory(others), memory(allMemory)))
	if n.MemoryBytes > 0 && float64(n.MemoryBytes) < 0.9*allMemory {
		row.Memory.Label += "; offers " + cores(float64(n.MemoryBytes)/(1<<30))
	}
	room := fmt.Sprintf("%s running, EAC %s", humanize.Comma(int64(n.Running)), humanize.Comma(int64(n.EAC)))
	row.Room = newBar("containers", float64(n.Running), float64(max(n.EAC-n.Running, 0)), max(math.Ceil(n.Cores), float64(n.Running), float64(n.EAC)), room, room)
	used, free := n.Space.UsedBytes, n.Space.FreeBytes
	disk := fmt.Sprintf("%s, %s free", humanize.Bytes(uint64(used)), humanize.Bytes(uint64(free)))
	if row.Disk = newBar("split", float64(used), 0, float64(used+free), disk, disk); !n.Stores {
		row.Disk.Label = "stores nothing"
	}
	for _, d := range n.Space.Disks {
		if d.Problem != "" {
			row.DiskProblems++
		}
	}
	return row
}

// sum adds up the nodes that are up.
func sum(nodes []api.Node) nodeRow {
	all := api.Node{Machine: api.Machine{Stores: true}}
	for _, n := range nodes {
		if !n.Connected {
			continue
		}
		all.Cores, all.EAC, all.Running = all.Cores+math.Ceil(n.Cores), all.EAC+n.EAC, all.Running+n.Running
		all.OwnCores, all.OthersCores, all.MachineCores = all.OwnCores+n.OwnCores, all.OthersCores+n.OthersCores, all.MachineCores+cmp.Or(n.MachineCores, n.Cores)
		all.OwnMemoryBytes, all.OthersMemoryBytes = all.OwnMemoryBytes+n.OwnMemoryBytes, all.OthersMemoryBytes+n.OthersMemoryBytes
		all.MachineMemoryBytes += cmp.Or(n.MachineMemoryBytes, n.MemoryBytes)
		all.Space.UsedBytes, all.Space.FreeBytes = all.Space.UsedBytes+n.Space.UsedBytes, all.Space.FreeBytes+n.Space.FreeBytes
	}
	return newNodeRow(all)
}

type rack struct {
	Name  string
	Nodes []nodeRow
}

// A pager has the links to the pages before and after, where there are any.
type pager struct{ Back, BackLabel, On, OnLabel string }

func showCluster(v *visit) page {
	var data struct {
		Count, Ready, Found int
		Troubled            []api.Node
		Total               nodeRow
		Safety              api.Safety
		Jobs                []jobRow
		Spans               spans
		Charts              []chart
		Search              string
		Racks               []rack
		Pager               pager
	}
	const listed = 8
	nodes := ask(v, api.ListNodes, api.None{}).Nodes
	data.Count, data.Total, data.Safety = len(nodes), sum(nodes), ask(v, api.GetSafety, api.None{})
	data.Spans, data.Search = v.spans(), strings.TrimSpace(v.FormValue("search"))
	data.Charts = loadCharts(ask(v, api.NodeTrend, api.TrendQuery{Day: data.Spans.Day}))
	data.Jobs = jobRows(ask(v, api.ListJobs, api.JobsQuery{State: api.Running, Limit: listed}).Jobs)
	for _, n := range nodes {
		if n.State == "ready" {
			data.Ready++
		} else if len(data.Troubled) < listed {
			data.Troubled = append(data.Troubled, n)
		}
	}
	nodes = slices.DeleteFunc(nodes, func(n api.Node) bool {
		return !strings.Contains(strings.ToLower(n.Name+" "+n.Rack+" "+n.State), strings.ToLower(data.Search))
	})
	slices.SortStableFunc(nodes, func(a, b api.Node) int { return strings.Compare(a.Rack, b.Rack) })
	from := int(min(v.number("from"), int64(len(nodes))))
	to := min(from+nodesPerPage, len(nodes))
	for _, n := range nodes[from:to] {
		if len(data.Racks) == 0 || data.Racks[len(data.Racks)-1].Name != n.Rack {
			data.Racks = append(data.Racks, rack{Name: n.Rack})
		}
		last := &data.Racks[len(data.Racks)-1]
		last.Nodes = append(last.Nodes, newNodeRow(n))
	}
	if data.Found = len(nodes); from > 0 {
		data.Pager.Back, data.Pager.BackLabel = v.with("from", strconv.Itoa(max(from-nodesPerPage, 0))), "Previous nodes"
	}
	if to < len(nodes) {
		data.Pager.On, data.Pager.OnLabel = v.with("from", strconv.Itoa(to)), fmt.Sprintf("Next nodes (%d more)", len(nodes)-to)
	}
	return page{Title: "Cluster", Section: "cluster", template: "cluster", data: data}
}

func showNode(v *visit) page {
	var data struct {
		api.NodeDetail
		Row      nodeRow
		ByMemory int64
		Admin    bool
		Spans    spans
		Charts   []chart
	}
	name := v.FormValue("name")
	data.NodeDetail, data.Admin, data.Spans = ask(v, api.GetNode, api.Name{Name: name}), v.who.Role == api.Admin, v.spans()
	data.Row, data.ByMemory = newNodeRow(data.Node), data.FreeMemoryBytes/max(data.TaskMemoryBytes, 1)
	data.Charts = loadCharts(ask(v, api.NodeTrend, api.TrendQuery{Name: name, Day: data.Spans.Day}))
	return page{Title: "Node " + name, Section: "cluster", template: "node", data: data}
}

func setMode(v *visit) page {
	ask(v, api.SetMode, api.ModeChange{Name: v.FormValue("name"), Mode: api.Mode(v.FormValue("mode"))})
	return page{Section: "cluster", redirect: link("node", "name", v.FormValue("name"))}
}

func showPools(v *visit) page {
	type poolRow struct {
		api.Pool
		Use bar
	}
	var data struct {
		Pools  []poolRow
		Spans  spans
		Charts []chart
	}
	pools, most := ask(v, api.ListPools, api.None{}).Pools, 1.0
	for _, p := range pools {
		most = max(most, p.Share, float64(p.Running))
	}
	for _, p := range pools {
		label := fmt.Sprintf("%d running, share %s", p.Running, cores(p.Share))
		data.Pools = append(data.Pools, poolRow{p, newBar("containers", float64(p.Running), max(p.Share-float64(p.Running), 0), most, label, label)})
	}
	const charted = 12
	names := ask(v, api.PoolsLately, api.None{}).Names
	data.Spans = v.spans()
	for _, name := range slices.Sorted(slices.Values(names[:min(len(names), charted)])) {
		t := ask(v, api.PoolTrend, api.TrendQuery{Name: name, Day: data.Spans.Day})
		data.Charts = append(data.Charts, newChart(name, "containers", 1, t, area("running", "running", "own"), line("share", "fair share", "room")))
	}
	return page{Title: "Pools", Section: "pools", template: "pools", data: data}
}
