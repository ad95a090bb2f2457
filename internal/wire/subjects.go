package wire

import (
	"context"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/peer"
)

// A Channel is a kind of subject. Each node has one subject of each kind.
type Channel string

// The channels on which a node sends, and then those on which it receives.
const (
	Updates  Channel = "motley.updates."  // each Update
	Queries  Channel = "motley.queries."  // each OutputsQuery
	Requests Channel = "motley.requests." // each Request

	Orders Channel = "motley.orders." // each Order
	Chores Channel = "motley.chores." // each Chore
	Inbox  Channel = "motley.inbox."  // the prefix of its replies
)

// Of returns a node's subject.
func (c Channel) Of(node peer.ID) string { return string(c) + string(node) }

// OfAll returns the pattern of every node's subject.
func (c Channel) OfAll() string { return c.Of("*") }

// Sender returns the node that a subject belongs to. Messages do not name their
// sender, so that a node can speak only for itself.
func Sender(subject string) peer.ID {
	return peer.ID(subject[strings.LastIndexByte(subject, '.')+1:])
}

// Ask sends a question, and returns its answer.
func Ask[A, Q Message](ctx context.Context, conn *nats.Conn, subject string, question Q) (answer A, err error) {
	msg, err := conn.RequestWithContext(ctx, subject, Marshal(question))
	if err != nil {
		return answer, err
	}
	return Unmarshal[A](msg.Data)
}
