package main

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/sysproc"
	"github.com/motley/motley/manager/catalog"
)

// markup would run if any page took it for more than text.
const markup = `<img/src=x/onerror=alert(1)>"'&`

func TestTheDashboardFollowsACluster(t *testing.T) {
	needTools(t, "chromium")
	c := newCluster(t, "")
	b := c.openBrowser(t.TempDir(), "127.0.0.1")
	b.enter(c.proxy(c.Token)())
	for address, hint := range map[string]string{"": "motley agent", "jobs": "motley run", "pools": "motley pool", "runs": "motley flow", "files": "motley fs put"} {
		b.visit(address)
		b.sees(".empty", hint)
	}

	// Each wait from here on is for the page to change by itself.
	b.visit("")
	b.inspect("empty")
	c.join("ab", "--rack", "east")
	c.join("c", "--rack", "west", "--cpus", "16")
	b.sees(".nodes .group", "Rack west")
	eac := func() int {
		n, _ := strconv.Atoi(b.eval(`document.querySelector("[data-node=c]").dataset.eac`))
		return n
	}
	b.sees("[data-node=c] .state", "ready")
	t.Logf("c offers 16 cores, and its EAC is %d", eac()) // which is low already if the machine is busy
	burning, stop := context.WithTimeout(t.Context(), 3*time.Minute)
	for range 2 * runtime.NumCPU() {
		must(sysproc.Start(exec.CommandContext(burning, "sh", "-c", "while :; do :; done")))
	}
	c.until("c's EAC falls", func() bool { return eac() <= 4 })
	stop()

	// A job waits, with a reason, and then finishes.
	writeGuests(c.Dir, "filter", "counters")
	c.put("/logs/a%20b<b>&", "rs-2-1", randomBytes(600_000))
	c.write("in", markup+"\n")
	for _, node := range letters("abc") {
		c.run("node pause " + node)
	}
	c.run("run --map counters.wasm --reduce count -i in -o dfs:/out --detach --name " + markup)
	b.sees(".jobs", markup)
	b.click(".jobs a")
	b.sees(".notice", "No task is running")
	for _, node := range letters("abc") {
		c.run("node resume " + node)
	}
	b.sees("h1", "succeeded")
	b.sees(".log", "saw "+markup)
	b.sees("main", "input.lines")
	b.sees(".timeline title", "reduce 0 on")
	b.inspect("job")
	b.click(`main p a[href^="files"]`)
	b.sees("main", "part-00000")
	b.click(`a[href^="lineage"]`)
	b.sees("main", "map counters.wasm")
	b.inspect("lineage")

	// A workflow's graph, and its cancellation.
	writeStalling(c.Dir, "sweep")
	c.write("sweep.yaml", strings.Replace(stalling, `"-"`, "'dfs:/sizes'", 1))
	c.run("flow run sweep.yaml --detach")
	b.visit("runs")
	b.inspect("runs")
	b.click("tbody a")
	b.sees(".graph g.running", "sizes")
	b.sees(".graph g.succeeded", "counted")
	b.inspect("run")
	b.visit("pools")
	b.sees(".chart", "fair share")
	b.inspect("pools")
	b.visit("run?id=1")
	b.click("button.danger")
	b.sees("h1", "cancelled")

	// Search and SQL, by keyboard.
	b.visit("jobs")
	b.inspect("jobs")
	b.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter), chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent("ONERROR"+kb.Enter))
	c.until("one job is found", func() bool { return b.eval(`document.querySelectorAll("[data-job]").length`) == "1" })
	b.visit("sql")
	b.click(".query button")
	b.sees("#answer", markup)
	b.inspect("sql")
	b.visit("sql?query=DROP+TABLE+jobs")
	b.click(".query button")
	b.sees(".notice", "one SELECT")

	// A killed node turns red, and its data is shown to be at risk.
	b.visit("")
	b.sees("#safety", "Safe")
	colour := func() string { return b.eval(`getComputedStyle(document.querySelector("[data-node=b] .state")).color`) }
	c.Kill("b")
	c.until("b is red", func() bool { return colour() == "rgb(192, 38, 38)" })
	b.sees("#safety", "At risk")
	b.inspect("cluster")
	b.visit("files")
	b.sees("#risks", "/logs/a%20b<b>&")
	b.inspect("files")
	b.click(`#risks a[href*="logs"]`)
	b.sees(".piece.bad", "b, out of reach")
	b.sees(".piece.parity", "parity 1")
	b.inspect("file")
	b.click(`.piece[href$="=a"]`)
	b.sees("#eac", "By memory")
	b.inspect("node")
	b.click("button.danger")
	b.sees(".notice", "The drain waits for")

	c.Kill("manager")
	b.sees("#lost:not([hidden])", "connection to the manager is lost")
	b.inspect("lost")
	c.check(c.Restart(t.Context(), "manager"))
	c.until("the page recovers", func() bool { return b.eval(`document.querySelector("#lost").hidden`) == "true" })
}

// issue writes a certificate for a host, and its key. It is its own authority.
func issue(dir, host string) (certificate, key string) {
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: host}, DNSNames: []string{host}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	certificate, key = filepath.Join(dir, "site.pem"), filepath.Join(dir, "site.key")
	must(0, os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))}), 0o600))
	must(0, os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}), 0o600))
	return certificate, key
}

func TestSigningInAtAnAdminsOwnHost(t *testing.T) {
	needTools(t, "chromium", "certutil")
	home := t.TempDir()
	certificate, key := issue(home, "motley.test")
	must(0, os.MkdirAll(home+"/.pki/nssdb", 0o700))
	shell(t, fmt.Sprintf("certutil -d sql:%[1]s/.pki/nssdb -N --empty-password && certutil -d sql:%[1]s/.pki/nssdb -A -t P,, -n site -i %s", home, certificate))
	c := newCluster(t, "a", "--dashboard-host", "motley.test", "--dashboard-cert", certificate, "--dashboard-key", key)
	c.refuses(fmt.Sprintf("manager --data other --listen 127.0.0.1:0 --dashboard-host other.test --dashboard-cert %s --dashboard-key %s", certificate, key), "not other.test")
	c.write("in", "secret\n")
	c.run("run --map grep:secret -i in -o dfs:/private --name admins")
	_, port, _ := net.SplitHostPort(must(auth.ParseToken(c.Token)).Addresses[0])
	b := c.openBrowser(home, "motley.test")
	b.base = "https://motley.test:" + port + "/"
	signIn := func(token string) {
		b.sees("h1", "Sign in")
		b.do(chromedp.SendKeys(chromedp.ID("token"), token+kb.Enter))
	}

	// A viewer sees how things stand, and can change nothing.
	viewer, _ := c.token(api.Viewer, "eve", 0)
	b.visit("job?id=1")
	signIn("wrong")
	b.sees(".notice", "token")
	b.inspect("sign-in")
	signIn(viewer)
	b.sees("h1", "admins")
	if text := b.text("main"); strings.Contains(text, "private") || b.eval("document.cookie") != "" {
		t.Errorf("a viewer is shown %q, with the cookie %q", text, b.eval("document.cookie"))
	}
	b.visit("node?name=a")
	if b.text("main button") != "" || strings.Contains(b.text("main"), "private") {
		t.Errorf("a viewer is shown %q", b.text("main"))
	}
	c.run("token revoke eve")
	b.sees(".notice", "revoked")

	user, _ := c.token(api.User, "ann", 0)
	signIn(user)
	b.sees("#who", "ann")
	for address, refusal := range map[string]string{"job?id=1": "belongs to another user", "files?path=/private": "permission denied"} {
		b.visit(address)
		b.sees(".notice", refusal)
	}
	b.click(`[action="sign-out"] button`)
	signIn(c.Token)
	b.sees("#who", "admin")

	// Another site's form does nothing, even from another port of the same host.
	other := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method="post" action="%sset-mode?name=a&mode=paused"><button>Go</button></form>`, b.base)
	}))
	other.TLS = &tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(certificate, key))}}
	other.StartTLS()
	defer other.Close()
	b.do(chromedp.Navigate(strings.Replace(other.URL, "127.0.0.1", "motley.test", 1)))
	b.click("button")
	b.sees("body", "cross-origin request")
	if state := must(c.Nodes(t.Context()))[0].State; state != "ready" {
		t.Errorf("the node is %s", state)
	}
}

func TestTheProxyAdmitsOnlyItsBrowser(t *testing.T) {
	c := newCluster(t, "a")
	viewer, _ := c.token(api.Viewer, "eve", 0)
	next := c.proxy(viewer)
	owner, stranger := &http.Client{Jar: must(cookiejar.New(nil))}, &http.Client{}
	try := func(who *http.Client, method, address string, status int, headers ...string) (final string) {
		t.Helper()
		request := must(http.NewRequestWithContext(t.Context(), method, address, nil))
		if len(headers) > 0 {
			request.Header.Set(headers[0], headers[1])
			request.Host = request.Header.Get("Host")
		}
		response, err := who.Do(request)
		c.check(err)
		defer response.Body.Close()
		if body := must(io.ReadAll(response.Body)); response.StatusCode != status {
			t.Errorf("%s %s gives %s, not %d: %.300s", method, address, response.Status, status, body)
		}
		return response.Request.URL.String()
	}
	link := next()
	base := try(owner, "GET", link, http.StatusOK)
	try(stranger, "GET", link, http.StatusForbidden)
	try(stranger, "GET", base, http.StatusForbidden)
	try(owner, "GET", base, http.StatusMisdirectedRequest, "Host", "rebound.test:80")
	try(owner, "POST", base+"sql", http.StatusOK)
	try(owner, "POST", base+"sql", http.StatusForbidden, "Sec-Fetch-Site", "same-site")
	try(owner, "POST", base+"v1/nodes/list", http.StatusNotFound)
	try(owner, "POST", base+"set-mode?name=a&mode=paused", http.StatusForbidden)
	try(owner, "GET", base+"node?name=z", http.StatusNotFound)
	try(owner, "GET", base+"?from=999&search=a&span=day", http.StatusOK)
	try(&http.Client{Jar: must(cookiejar.New(nil))}, "GET", next(), http.StatusOK)
}

// page fetches one of the dashboard's, as a token's holder.
func (c testCluster) page(token, address string) string {
	conn := api.NewConn(must(auth.ParseToken(token)))
	defer conn.Close()
	response, err := conn.RoundTrip(must(http.NewRequestWithContext(c.t.Context(), http.MethodGet, "/"+address, nil)))
	c.check(err)
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

func TestTheFileBrowserLeadsPastOthersFiles(t *testing.T) {
	c := newCluster(t, "a")
	token, ann := c.token(api.User, "ann", 0)
	for i := range catalog.PageSize {
		c.check(c.MakeFolder(t.Context(), fmt.Sprint("/m", i)))
	}
	c.check(cmp.Or(ann.MakeFolder(t.Context(), "/a"), ann.MakeFolder(t.Context(), "/z")))
	if first := c.page(token, "files"); !strings.Contains(first, `href="?after=%2Fa"`) || !strings.Contains(c.page(token, "files?after=/a"), ">z/<") {
		t.Errorf("the first page is %s", first)
	}
}

func TestADrainedNodeThatHasStoppedIsNoCapacity(t *testing.T) {
	c := newCluster(t, "ab")
	c.run("node drain b")
	c.check(c.Await(t.Context(), "drained", "b"))
	c.Kill("b")
	c.until("b is shown as gone", func() bool { return strings.Contains(c.page(c.Token, "node?name=b"), "last heard from") })
	if page := c.page(c.Token, ""); strings.Count(page, "Last heard from") != 1 {
		t.Errorf("the page is %s", page)
	}
}
