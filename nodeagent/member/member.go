// Package member makes a machine a node of a cluster. It keeps the node's
// identity and its connection to the manager, serves its data port, and gives
// its agent what lies on other nodes.
package member

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/motley/motley/dfs/store"
	"github.com/motley/motley/dfs/transfer"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/cgroup"
	"github.com/motley/motley/internal/durable"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/sched"
)

// DefaultListen is the address of a node's data port.
const DefaultListen = ":7421"

// A Config is the command line of "motley agent". If Listen, Name, Rack or Disks
// is empty, it is what it was at the last start.
type Config struct {
	DataDir           string
	Join              *auth.Token
	SetUp             bool // stop at the manager's first welcome, and wait for it no longer than a new node
	Listen, Advertise string
	Name, Rack        string
	Offered           sched.Capacity
	Dedicated         bool // its tasks need not give way to other programs

	Disks           []string
	StorageBytes    int64 // 0 keeps no pieces
	ReserveBytes    int64
	BackgroundBytes int64 // a second, for repair and scrubbing
	ScrubPeriod     time.Duration

	Log *slog.Logger
}

type member struct {
	Config
	id     peer.ID
	state  stateFile
	joined bool
	hello  api.Hello

	manager     *api.Conn
	identity    tls.Certificate
	certificate atomic.Pointer[tls.Certificate] // of the data port
	gate        peer.Gate
	rescueGate  peer.Gate // is open even before a manager has answered

	store    *store.Store
	space    atomic.Pointer[layout.Space]
	throttle store.Throttle
	pieces   transfer.Client // for tasks
	mover    transfer.Client // for chores, whose traffic is counted apart
}

// Run runs a node until ctx ends, or its cluster refuses it.
func Run(ctx context.Context, config Config) error {
	release, err := durable.Claim(config.DataDir)
	if err != nil {
		return err
	}
	defer release() //nolint:errcheck // the lock ends with the process
	if !config.Dedicated {
		cgroup.Yield()
	}
	m := &member{Config: config, throttle: newThrottle(config.BackgroundBytes)}
	if err := m.open(); err != nil {
		return err
	}
	listener, err := service.Listen(ctx, m.Listen, m.state.get().Listen, DefaultListen)
	if err != nil {
		return err
	}
	m.state.state.Listen = listener.Addr().String()
	m.hello.Address = service.WithPort(m.Advertise, listener.Addr())

	ctx, stop := context.WithCancelCause(ctx)
	var background sync.WaitGroup
	background.Go(func() { stop(service.Serve(ctx, m.dataServer(), listener)) })
	background.Go(func() { m.watchDisks(ctx) })
	background.Go(func() { m.scrub(ctx) })
	stop(m.stayConnected(ctx))
	background.Wait()
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (m *member) path(name string) string { return filepath.Join(m.DataDir, name) }

func (m *member) open() (err error) {
	if m.DataDir, err = filepath.Abs(m.DataDir); err != nil {
		return err
	}
	if err := m.state.load(m.path("node.json")); err != nil {
		return err
	}
	saved := &m.state.state // which nothing else uses yet
	switch m.joined = saved.Cluster != ""; {
	case m.Join == nil && !m.joined:
		return errors.New("this node is in no cluster yet: give it --join TOKEN")
	case m.Join != nil && m.joined && m.Join.Cluster != saved.Cluster:
		return fmt.Errorf("the token is for another cluster than the one that %s belongs to; use a new --data folder", m.DataDir)
	case m.Join != nil:
		saved.Cluster, saved.Managers = m.Join.Cluster, m.Join.Addresses
	}
	key, err := auth.OpenKey(m.path("node.key"))
	if err != nil {
		return err
	}
	if m.identity, err = key.SelfSigned(); err != nil {
		return err
	}
	m.id = peer.IDOf(key.Public())
	m.certificate.Store(&m.identity)
	m.manager = api.NewConn(*cmp.Or(m.Join, &auth.Token{Cluster: saved.Cluster, Addresses: saved.Managers}), m.identity)
	m.manager.Learn(saved.Directory.Managers...)
	m.rescueGate.Open(peer.Terms{Key: saved.TicketKey})

	name := cmp.Or(m.Name, saved.Name)
	m.hello = api.Hello{AnyName: name == "", Machine: api.Machine{
		Name: cmp.Or(name, service.HostName()), Rack: cmp.Or(m.Rack, saved.Rack, "default"),
		Platform: runtime.GOOS + "/" + runtime.GOARCH, Cores: m.Offered.Cores, MemoryBytes: m.Offered.MemoryBytes, Stores: m.StorageBytes > 0,
	}}
	// The manager forgot this node's shuffle files when its last process ended.
	if err := errors.Join(os.RemoveAll(m.path("scratch")), os.Mkdir(m.path("scratch"), 0o700), durable.Sweep(m.path(copyName))); err != nil {
		return err
	}
	return m.openStore(saved)
}

func (m *member) openStore(saved *state) (err error) {
	if len(m.Disks) > 0 {
		saved.Disks = nil
	}
	for _, dir := range m.Disks {
		if dir, err = filepath.Abs(dir); err != nil {
			return err
		}
		saved.Disks = append(saved.Disks, dir)
	}
	disks := saved.Disks
	if len(disks) == 0 {
		disks = []string{m.DataDir}
	}
	m.store, err = store.Open(store.Config{Node: m.id, Disks: disks, StatePath: m.path("disks.json"), LimitBytes: m.StorageBytes, ReserveBytes: m.ReserveBytes})
	if err != nil {
		return err
	}
	m.space.Store(new(m.store.Check()))
	m.pieces = transfer.Client{Peers: peer.NewClient(saved.Cluster), Self: m.id, Local: m.store}
	m.mover = m.pieces
	m.pieces.Meter, m.mover.Meter = &peer.Meter{Rack: m.hello.Rack}, &peer.Meter{Rack: m.hello.Rack}
	return nil
}

func (m *member) dataServer() *http.Server {
	mux := http.NewServeMux()
	transfer.Serve(mux, &m.gate, m.store)
	m.serveCustody(mux)
	mux.Handle("POST "+shuffleRoute+"{job}", m.gate.Guard(auth.ReadShuffle, func(r *http.Request) string { return r.PathValue("job") }, m.serveShuffle))
	return service.NewServer(mux, m.Log, func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return m.certificate.Load(), nil })
}

// watchDisks checks the disks apart from the heartbeat, which one that hangs
// would otherwise stop.
func (m *member) watchDisks(ctx context.Context) {
	service.Every(ctx, time.Second, func() {
		space := m.store.Check()
		for i, d := range m.space.Swap(&space).Disks {
			if problem := space.Disks[i].Problem; problem != "" && d.Problem == "" {
				m.Log.Error("disk failed", "disk", d.Path, "error", problem)
			}
		}
	})
}

func (m *member) scrub(ctx context.Context) {
	service.Every(ctx, min(m.ScrubPeriod/10, time.Hour), func() { m.store.Scrub(ctx, m.ScrubPeriod, m.throttle) })
}
