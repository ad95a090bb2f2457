package api

import "time"

// BusProtocol is the name under which TLS offers NATS on the manager's port.
const BusProtocol = "motley-nats-1"

// A node and a manager can work together if they have a version of the protocol in common.
// In the second, nodes follow a change of leader, and keep copies of the catalog.
const (
	OldestProtocol = 1
	Protocol       = 2
)

// These come with a hello. They are headers since the first protocol refuses unknown fields.
const (
	// ProtocolHeader has the oldest and the newest version that the node speaks.
	ProtocolHeader = "Motley-Protocol"
	ProtocolFormat = "%d-%d"

	// MarkHeader has the last mark that a manager gave it, escaped as in a query.
	MarkHeader = "Motley-Mark"

	// BystanderHeader is set if only other nodes had copies of the catalog, and so later marks.
	BystanderHeader = "Motley-Bystander"
)

// SayHello is the one call that nodes make.
var SayHello = Call[Hello, Welcome]{"nodes/hello", Agent, Repeatable, "Join or rejoin as the node whose key is in the client certificate; a member needs no token"}

// A Hello comes before each of a node's connections. An address with no host
// stands for the one that the hello came from.
type Hello struct {
	Machine
	AnyName bool `json:"any_name,omitempty" doc:"A number may be added to the name, to make it unique"`
}

// A Welcome is what a node needs in order to serve.
type Welcome struct {
	Name        string    `json:"name"`
	Address     string    `json:"address"`
	Chain       [][]byte  `json:"chain" doc:"A new certificate for the data port, then the CA's"`
	RenewAt     time.Time `json:"renew_at"`
	Now         time.Time `json:"now"`
	Epoch       int64     `json:"epoch"`
	TicketKey   []byte    `json:"ticket_key"`
	BusPassword string    `json:"bus_password"`
	Revoked     []string  `json:"revoked,omitempty"`
	Mark        string    `json:"mark" doc:"How far the catalog has come, by which a manager can later tell that its own is out of date"`
	Restored    bool      `json:"restored,omitempty" doc:"The catalog was restored, so the node should set aside its copy of the one before"`
}
