package cluster

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/durable"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/catalog"
)

const (
	userLifetime  = 365 * 24 * time.Hour
	adminLifetime = 100 * userLifetime // of the one in admin.token
)

var joinLifetimes = map[api.Role]time.Duration{api.Agent: 24 * time.Hour, api.Manager: time.Hour}

// authenticate lets through only requests with a good token or a member's key,
// and ends them if that is revoked.
func (s *Server) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, err := s.identify(r)
		if err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			api.Refuse(w, err)
			return
		}
		if !s.limits.allow(c.ID, s.CallRate) {
			w.Header().Set("Retry-After", "1")
			api.Refuse(w, api.TooMany("this token has made more calls than the limit of %d a second", s.CallRate))
			return
		}
		ctx, end := s.sessions.Begin(r.Context(), c.ID)
		defer end()
		next.ServeHTTP(w, r.WithContext(context.WithValue(ctx, callerKey{}, c)))
	})
}

func (s *Server) identify(r *http.Request) (c caller, err error) {
	if c.address, c.header = r.RemoteAddr, r.Header; len(r.TLS.PeerCertificates) > 0 {
		c.node = peer.IDOf(r.TLS.PeerCertificates[0].PublicKey)
	}
	text, hasToken := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch n, known := s.roster.Node(c.node); {
	case known && n.Mode == api.Removed:
		return c, api.Unauthorized("this node has been removed from the cluster; to join again, empty its data folder and disks")
	case known:
		c.Token = api.Token{ID: string(n.ID), Name: n.Name, Role: api.Agent}
		return c, nil
	case !hasToken && c.node != "":
		return c, api.Unauthorized("this manager does not know this node; give it --join TOKEN")
	case !hasToken:
		return c, api.Unauthorized("this needs a token")
	}
	c.Token, err = s.checkToken(text)
	return c, err
}

func (s *Server) checkToken(text string) (api.Token, error) {
	given, err := auth.ParseToken(text)
	if err != nil {
		return api.Token{}, api.Unauthorized("%v", err)
	}
	return catalog.Get(s.catalog, func(tx *catalog.Tx) (api.Token, error) {
		switch t, found := tx.Token(given.Hash()); {
		case !found:
			return t, api.Unauthorized("this cluster does not know the token")
		case t.Revoked:
			return t, api.Unauthorized("the token has been revoked")
		case time.Now().After(t.Expires):
			return t, api.Unauthorized("the token expired at %s", t.Expires.Format(time.RFC3339))
		default:
			return t, nil
		}
	})
}

// pass returns the pass on which a caller gets tickets.
func (s *Server) pass(c caller) auth.Pass {
	pass := s.keeper.PassFor(c.ID)
	if c.Expires.Before(pass.Expires) {
		pass.Expires = c.Expires
	}
	return pass
}

// CreateToken creates a token.
func (s *Server) CreateToken(spec api.TokenSpec) (api.NewToken, error) {
	secret, lifetime := auth.NewToken(s.authority.Cluster(), s.term.Standing().Addresses()), cmp.Or(joinLifetimes[spec.Role], userLifetime)
	now := time.Now().UTC().Truncate(time.Millisecond)
	t := api.Token{ID: secret.ID(), Role: spec.Role, Created: now, Expires: now.Add(cmp.Or(time.Duration(spec.Seconds)*time.Second, lifetime))}
	// Two people must not come to share their files because neither was named.
	t.Name = cmp.Or(spec.Name, string(t.Role)+"-"+t.ID)
	if err := api.CheckName(t.Name); err != nil {
		return api.NewToken{}, err
	}
	return api.NewToken{Token: t, Text: secret.Encode()}, s.catalog.Update(func(tx *catalog.Tx) error {
		if _, taken := tx.Pool(t.Name); taken && !tx.HasUser(t.Name) {
			return api.Conflict("a pool is called %s, and would become this user's own; choose another name, or remove the pool first", t.Name)
		}
		tx.AddToken(t, secret.Hash())
		return nil
	})
}

// writeAdminToken makes sure that admin.token works, so that whoever can read the
// data folder is never locked out.
func (s *Server) writeAdminToken() error {
	path := s.term.Path("admin.token")
	text, _ := os.ReadFile(path) // without it, there is a new one
	if _, err := s.checkToken(string(text)); err == nil {
		token, _ := auth.ParseToken(string(text))
		token.Addresses = s.term.Standing().Addresses()
		return durable.WriteFile(path, []byte(token.Encode()+"\n"), 0o600)
	}
	t, err := s.CreateToken(api.TokenSpec{Role: api.Admin, Name: "admin", Seconds: int64(adminLifetime.Seconds())})
	if err != nil {
		return err
	}
	return durable.WriteFile(path, []byte(t.Text+"\n"), 0o600)
}

func (s *Server) createToken(_ context.Context, _ caller, spec api.TokenSpec) (api.NewToken, error) {
	return s.CreateToken(spec)
}

func (s *Server) listTokens(context.Context, caller, api.None) (api.Tokens, error) {
	return catalog.Get(s.catalog, func(tx *catalog.Tx) (api.Tokens, error) { return api.Tokens{Tokens: tx.Tokens()}, nil })
}

func (s *Server) revokeToken(_ context.Context, _ caller, which api.Name) (api.Tokens, error) {
	tokens, err := catalog.Make(s.catalog, func(tx *catalog.Tx) ([]api.Token, error) {
		tokens := slices.DeleteFunc(tx.Tokens(), func(t api.Token) bool { return t.ID != which.Name && t.Name != which.Name })
		for i, t := range tokens {
			tx.RevokeToken(t.ID)
			tokens[i].Revoked = true
		}
		if len(tokens) == 0 {
			return nil, api.NotFound("no token has the ID or name %q", which.Name)
		}
		if !slices.ContainsFunc(tx.Tokens(), func(t api.Token) bool { return t.Role == api.Admin && !t.Revoked && time.Now().Before(t.Expires) }) {
			return nil, api.Conflict("that would leave no admin; first create another admin token, and log in with it")
		}
		return tokens, nil
	})
	if err != nil {
		return api.Tokens{}, err
	}
	for _, t := range tokens {
		s.revoke(t.ID)
	}
	return api.Tokens{Tokens: tokens}, nil
}

// revoke ends what a token or node is doing, here and on every node.
func (s *Server) revoke(holder string) {
	s.sessions.Revoke(holder)
	for _, n := range s.roster.Members() {
		s.manager.Send(n.ID, wire.Order{Revoked: []string{holder}})
	}
}
