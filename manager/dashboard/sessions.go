package dashboard

import (
	"crypto/rand"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
)

const (
	// With this prefix, a browser lets no other host or plain connection set the cookie.
	cookieName = "__Host-motley"

	sessionTime      = 12 * time.Hour
	sessionsPerToken = 20
)

// sessions keep tokens out of cookies. A session opens only the dashboard, and ends with its token.
type sessions struct {
	mu   sync.Mutex
	open map[string]session
}

type session struct {
	token auth.Token
	ends  time.Time
}

// tokenOf returns the token that a request shows, or else that of its session.
func (s *sessions) tokenOf(r *http.Request) (_ auth.Token, inSession bool) {
	if text, shown := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); shown {
		token, _ := auth.ParseToken(text) // a bad one is none
		return token, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if cookie, err := r.Cookie(cookieName); err == nil && time.Now().Before(s.open[cookie.Value].ends) {
		return s.open[cookie.Value].token, true
	}
	return auth.Token{}, false
}

// begin ends the token's oldest session, if it has too many.
func (s *sessions) begin(token auth.Token) (id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.open, func(_ string, old session) bool { return time.Now().After(old.ends) })
	own := slices.DeleteFunc(slices.Collect(maps.Keys(s.open)), func(id string) bool { return s.open[id].token.Secret != token.Secret })
	if len(own) == sessionsPerToken {
		delete(s.open, slices.MinFunc(own, func(a, b string) int { return s.open[a].ends.Compare(s.open[b].ends) }))
	}
	id = rand.Text()
	s.open[id] = session{token, time.Now().Add(sessionTime)}
	return id
}

func setCookie(w http.ResponseWriter, id string, maxAge int) {
	http.SetCookie(w, &http.Cookie{Name: cookieName, Value: id, Path: "/", MaxAge: maxAge, Secure: true, HttpOnly: true, SameSite: http.SameSiteStrictMode})
}

// ownPage matches the addresses to which a sign-in may lead on.
var ownPage = regexp.MustCompile(`^\./(node|jobs?|pools|runs?|files|lineage|sql)(\?[[:graph:]]*)?$`)

func askToSignIn(w http.ResponseWriter, next string, refusal error) {
	data := struct {
		Next    string
		Refusal error
	}{next, refusal}
	w.Header().Set("WWW-Authenticate", "Bearer")
	page{Title: "Sign in", Still: true, template: "sign-in", data: data}.write(w, http.StatusUnauthorized)
}

func (d *dashboard) signIn(w http.ResponseWriter, r *http.Request) {
	next := r.PostFormValue("next")
	token, err := auth.ParseToken(r.PostFormValue("token"))
	if err == nil {
		_, err = api.Do(r.Context(), api.InProcess(d.calls, token), api.WhoAmI, api.None{})
	}
	if err != nil {
		askToSignIn(w, next, err)
		return
	}
	if setCookie(w, d.sessions.begin(token), int(sessionTime.Seconds())); !ownPage.MatchString(next) {
		next = "./"
	}
	page{redirect: next}.write(w, 0)
}

func (d *dashboard) signOut(w http.ResponseWriter, r *http.Request) {
	if cookie, err := r.Cookie(cookieName); err == nil {
		d.sessions.mu.Lock()
		delete(d.sessions.open, cookie.Value)
		d.sessions.mu.Unlock()
	}
	setCookie(w, "", -1)
	page{redirect: "./"}.write(w, 0)
}
