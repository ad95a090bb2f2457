// Package dashboard serves the pages on which people watch a cluster.
//
// A page is made here, from calls to the API with its visitor's token, so it can show only
// what that token may see. A small script fetches it again and again. Every address is one
// relative segment, so that a proxy can serve all of them under a prefix.
package dashboard

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"github.com/motley/motley/internal/api"
)

//go:embed pages static
var files embed.FS

// templates are parsed on first use, since the binary is also every worker.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(functions).ParseFS(files, "pages/*.html"))
})

type dashboard struct {
	calls    http.Handler
	sessions sessions
}

// New returns the dashboard of the API that calls serves.
func New(calls http.Handler) http.Handler {
	d, mux := &dashboard{calls: calls, sessions: sessions{open: map[string]session{}}}, http.NewServeMux()
	for path, show := range map[string]func(*visit) page{
		"{$}": showCluster, "node": showNode, "jobs": showJobs, "job": showJob, "pools": showPools,
		"runs": showRuns, "run": showRun, "files": showFiles, "lineage": showLineage, "sql": showSQL,
	} {
		mux.HandleFunc("GET /"+path, d.serve(show))
	}
	for path, act := range map[string]func(*visit) page{"set-mode": setMode, "cancel-job": cancelJob, "cancel-run": cancelRun, "sql": showSQL} {
		mux.HandleFunc("POST /"+path, d.serve(act))
	}
	mux.HandleFunc("POST /sign-in", d.signIn)
	mux.HandleFunc("POST /sign-out", d.signOut)
	static, _ := fs.Sub(files, "static") // the name is valid
	for _, name := range []string{"dashboard.css", "live.js", "icon.svg"} {
		mux.Handle("GET /"+name, http.FileServerFS(static))
	}
	guarded := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const maxFormBytes = 1 << 20
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		guarded.ServeHTTP(w, r)
	})
}

// A page is what a visit comes to.
type page struct {
	Title    string
	Section  string // of the navigation
	Still    bool   // it is not fetched again
	template string
	data     any
	redirect string // in place of all that

	Who     api.Token
	Session bool // the visitor can sign out
	Body    template.HTML
}

// A visit is one request of someone who is signed in. After its first error it calls nothing.
type visit struct {
	*http.Request
	conn *api.Conn
	who  api.Token
	err  error
}

func ask[In, Out any](v *visit, call api.Call[In, Out], in In) (out Out) {
	if v.err == nil {
		out, v.err = api.Do(v.Context(), v.conn, call, in)
	}
	return out
}

// number returns a field of the request, or 0.
func (v *visit) number(name string) int64 {
	n, _ := strconv.ParseInt(v.FormValue(name), 10, 64)
	return max(n, 0)
}

// owns reports whether the visitor may change an owner's work.
func (v *visit) owns(owner string) bool {
	return v.who.Role == api.Admin || v.who.Role == api.User && v.who.Name == owner
}

// with returns the visit's own address with one field changed, or left out if it is empty.
func (v *visit) with(name, value string) string {
	query := v.URL.Query()
	if query.Set(name, value); value == "" {
		query.Del(name)
	}
	return "?" + query.Encode()
}

func link(path, name string, value any) string {
	return path + "?" + url.Values{name: {fmt.Sprint(value)}}.Encode()
}

func (d *dashboard) serve(show func(*visit) page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token, session := d.sessions.tokenOf(r)
		v := &visit{Request: r, conn: api.InProcess(d.calls, token)}
		if v.who = ask(v, api.WhoAmI, api.None{}); v.err != nil && statusOf(v.err) < http.StatusInternalServerError {
			if token.Secret == "" {
				v.err = nil
			}
			askToSignIn(w, "."+r.URL.RequestURI(), v.err)
			return
		}
		p, status := show(v), http.StatusOK
		if v.err != nil {
			status = statusOf(v.err)
			p = page{Title: http.StatusText(status), Section: p.Section, Still: r.Method != http.MethodGet, template: "error", data: v.err.Error()}
		}
		p.Who, p.Session = v.who, session
		p.write(w, status)
	}
}

func statusOf(err error) int {
	refusal, _ := errors.AsType[*api.Error](err)
	return cmp.Or(refusal, &api.Error{Status: http.StatusInternalServerError}).Status
}

func (p page) write(w http.ResponseWriter, status int) {
	if p.redirect != "" {
		w.Header().Set("Location", p.redirect) // http.Redirect would make it absolute
		w.WriteHeader(http.StatusSeeOther)
		return
	}
	var body, whole bytes.Buffer
	err := templates().ExecuteTemplate(&body, p.template, p.data)
	p.Body = template.HTML(body.String()) // which that template has escaped
	if err = cmp.Or(err, templates().ExecuteTemplate(&whole, "layout", p)); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = whole.WriteTo(w) // the visitor may have gone
}
