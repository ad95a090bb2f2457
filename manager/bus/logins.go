package bus

import (
	"crypto/subtle"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/wire"
)

// logins decides what each connection may do.
type logins struct {
	own   string
	nodes sync.Map // from peer.ID to password
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func (l *logins) Check(c server.ClientAuthentication) bool {
	given := c.GetOpts().Token
	if equal(given, l.own) {
		return true
	}
	name, _, _ := strings.Cut(given, ":")
	node := peer.ID(name)
	if password, known := l.nodes.Load(node); !known || !equal(given, password.(string)) {
		return false
	}
	c.RegisterUser(&server.User{Username: name, Permissions: &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: []string{wire.Updates.Of(node), wire.Queries.Of(node), wire.Requests.Of(node)}},
		Subscribe: &server.SubjectPermission{Allow: []string{wire.Orders.Of(node), wire.Chores.Of(node), wire.Inbox.Of(node) + ".>"}},
		Response:  &server.ResponsePermission{MaxMsgs: 1, Expires: 30 * 24 * time.Hour}, // a chore may be long
	}})
	return true
}
