package dashboard

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"time"

	"github.com/motley/motley/internal/api"
)

const proxyCookie = "motley-proxy"

// A proxy stands between a browser and the manager, whose certificate the browser does not
// know. Other users of the machine can reach its port, and other sites can make the browser do so.
type proxy struct {
	http.Handler
	origin string

	// A browser sends a cookie to every port of a host, but only under its path. So the
	// dashboard lies under a prefix that is secret too.
	prefix, secret string

	mu       sync.Mutex
	code     string // of the link that has not been used
	announce func(link string)
}

// Proxy serves the dashboard of conn's manager on a loopback listener, until ctx ends. It
// announces a link that signs in one browser, and another each time that one has been used.
func Proxy(ctx context.Context, listener net.Listener, conn *api.Conn, announce func(link string)) error {
	p := &proxy{origin: "http://" + listener.Addr().String(), prefix: "/" + rand.Text() + "/", secret: rand.Text(), announce: announce}
	p.Handler = &httputil.ReverseProxy{
		Transport: conn,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Path, r.Out.URL.RawPath = r.In.URL.Path[len(p.prefix)-1:], ""
			r.Out.Header.Del("Cookie")
			r.Out.Header.Del("Origin") // which has been checked here
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	}
	server := &http.Server{Handler: http.NewCrossOriginProtection().Handler(p), ReadHeaderTimeout: 30 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // which only drops connections
	p.renew()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (p *proxy) renew() {
	p.code = rand.Text()
	p.announce(fmt.Sprintf("%s/?code=%s", p.origin, p.code))
}

func (p *proxy) redeem(code string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !equal(code, p.code) {
		return false
	}
	p.renew()
	return true
}

func equal(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	host, _, _ := net.SplitHostPort(r.Host)
	page, inside := strings.CutPrefix(r.URL.Path, p.prefix)
	cookie, err := r.Cookie(proxyCookie)
	switch {
	case host != "127.0.0.1" && host != "localhost": // as when another site's name is pointed here
		http.Error(w, "this is only for 127.0.0.1", http.StatusMisdirectedRequest)
	case r.URL.Path == "/" && p.redeem(r.FormValue("code")):
		// Lax, unlike Strict, survives the redirect when the link was followed from another page.
		http.SetCookie(w, &http.Cookie{Name: proxyCookie, Value: p.secret, Path: p.prefix, HttpOnly: true, SameSite: http.SameSiteLaxMode})
		http.Redirect(w, r, p.prefix, http.StatusSeeOther)
	case !inside || err != nil || !equal(cookie.Value, p.secret):
		http.Error(w, "Open the latest link that 'motley dashboard' has printed. Each works once.", http.StatusForbidden)
	case strings.Contains(page, "/"): // the API is not for browsers
		http.NotFound(w, r)
	default:
		p.Handler.ServeHTTP(w, r)
	}
}
