// Package api defines a manager's HTTP API, once for its server and its client.
//
// Every call is a POST of one JSON object to /v1/NAME, with a bearer token, and
// is answered by another. The manager serves the OpenAPI document that follows
// from these types.
package api

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"
)

// A Call is one operation, which takes In and gives Out.
type Call[In, Out any] struct {
	Name    string
	Role    Role // the least that may make it
	Effect  Effect
	Summary string
}

// Path returns where the call is served.
func (c Call[In, Out]) Path() string { return "/v1/" + c.Name }

// Effect says whether a call may be made again, with the same [KeyHeader], when its answer was lost.
type Effect bool

// The effects.
const (
	Repeatable Effect = true
	Once       Effect = false
)

// None is the input or output of a call that has none.
type None struct{}

// A Role is what a token allows.
type Role string

// The roles. Each of the last three may do all that the one before it may.
const (
	Agent   Role = "agent"
	Manager Role = "manager"
	Viewer  Role = "viewer"
	User    Role = "user"
	Admin   Role = "admin"
)

// Includes reports whether r may do what other may.
func (r Role) Includes(other Role) bool {
	ranks := []Role{Viewer, User, Admin}
	return r == other || slices.Contains(ranks, other) && slices.Index(ranks, r) >= slices.Index(ranks, other)
}

// An Error is a call's refusal, in the form of RFC 9457.
type Error struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

func (e *Error) Error() string { return e.Detail }

// GetStatus returns the HTTP status.
func (e *Error) GetStatus() int { return e.Status }

func refusal(status int) func(string, ...any) error {
	return func(format string, args ...any) error { return &Error{status, fmt.Sprintf(format, args...)} }
}

// These make each kind of Error, as fmt.Errorf would.
var (
	Invalid      = refusal(http.StatusBadRequest)
	Unauthorized = refusal(http.StatusUnauthorized)
	Forbidden    = refusal(http.StatusForbidden)
	NotFound     = refusal(http.StatusNotFound)
	Conflict     = refusal(http.StatusConflict)
	TooMany      = refusal(http.StatusTooManyRequests)
	Unavailable  = refusal(http.StatusServiceUnavailable)
)

// The calls on tokens.
var (
	WhoAmI      = Call[None, Token]{"tokens/self", Viewer, Repeatable, "Describe the caller's token"}
	CreateToken = Call[TokenSpec, NewToken]{"tokens/create", Admin, Once, "Create a token"}
	ListTokens  = Call[None, Tokens]{"tokens/list", Admin, Repeatable, "List tokens"}
	RevokeToken = Call[Name, Tokens]{"tokens/revoke", Admin, Repeatable, "Revoke a token by its ID, or all that have a name"}
)

// A Name picks a node, a pool or a token.
type Name struct {
	Name string `json:"name"`
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,62}$`)

// CheckName says why a name cannot be a user's or a pool's.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return Invalid("the name %.80q must be up to 63 letters, digits and . _ @ -", name)
	}
	return nil
}

// FreeName returns a name, with a number added if it is taken.
func FreeName(name string, taken func(string) bool) string {
	for n, base := 2, name; taken(name); n++ {
		name = fmt.Sprintf("%.55s-%d", base, n)
	}
	return name
}

// A TokenSpec asks for a token.
type TokenSpec struct {
	Role    Role   `json:"role" enum:"agent,manager,viewer,user,admin"`
	Name    string `json:"name,omitempty" doc:"Who it is for. Tokens with one name own the same files and jobs"`
	Seconds int64  `json:"seconds,omitempty" minimum:"0" maximum:"3153600000" doc:"Its lifetime; by default a day for an agent, an hour for a manager, else a year"`
}

// A Token is what a manager knows of a token.
type Token struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Role    Role      `json:"role"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	Revoked bool      `json:"revoked"`
}

// A NewToken is the only answer that holds a secret.
type NewToken struct {
	Token
	Text string `json:"token"`
}

// Tokens is a list of tokens.
type Tokens struct {
	Tokens []Token `json:"tokens"`
}
