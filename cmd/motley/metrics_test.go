package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/motleytest"
	"github.com/motley/motley/internal/sysproc"
)

// needs skips a test that lacks a program, except in CI.
func needs(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv(motleytest.RequireVariable) != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

// tool runs another program in the cluster's folder, as its admin.
func (c testCluster) tool(stdin, program string, args ...string) string {
	c.t.Helper()
	cmd := exec.CommandContext(c.t.Context(), program, args...)
	cmd.Dir, cmd.Stdin, cmd.Env = c.Dir, strings.NewReader(stdin), append(os.Environ(), "MOTLEY_TOKEN="+c.Token, "HOME="+c.Dir)
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("%s %s: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func (c testCluster) getPage(path, token string) (status int, body string) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(c.path("manager", "ca.pem"))))
	req := must(http.NewRequestWithContext(c.t.Context(), http.MethodGet, "https://"+must(auth.ParseToken(c.Token)).Addresses[0]+path, nil))
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
	}
	resp, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}).RoundTrip(req)
	c.check(err)
	defer resp.Body.Close()
	return resp.StatusCode, string(must(io.ReadAll(resp.Body)))
}

func TestOnlyProbesNeedNoToken(t *testing.T) {
	c := newCluster(t, "a")
	for _, path := range []string{"/healthz", "/readyz"} {
		if status, body := c.getPage(path, ""); status != http.StatusOK || body != "ok\n" {
			t.Errorf("%s: %d %q", path, status, body)
		}
	}
	for token, want := range map[string]int{"": 401, c.run("token create --role agent"): 403, c.run("token create --role viewer"): 200} {
		if status, body := c.getPage("/metrics", token); status != want || strings.Contains(body, `motley_node_eac{node="a"}`) != (want == 200) {
			t.Errorf("got %d, want %d:\n%.300s", status, want, body)
		}
	}
	c.Token = strings.TrimSpace(c.run("token create --role user"))
	c.refuses("metrics scrape-config", "with a viewer's token")
}

func TestPrometheusScrapesACluster(t *testing.T) {
	needs(t, "promtool")
	needs(t, "prometheus")
	c := newCluster(t, "a", append(fixedSlots, "--log-format", "json")...)
	c.put("/in", "", []byte("hello\n"))
	c.run("pool set etl --max 1")
	c.run("run --reduce count -i dfs:/in")
	c.until("the job's end is logged", func() bool {
		return regexp.MustCompile(`"msg":"job ended","job":1,.*"owner":"admin","state":"succeeded"`).Match(must(os.ReadFile(c.path("manager.log"))))
	})
	config, rules, dashboard := c.run("metrics scrape-config"), c.run("metrics rules"), c.run("metrics grafana")
	token := regexp.MustCompile(`motley1_\S+`).FindString(config)
	motleytest.Files{"prometheus.yml": config, "rules.yml": rules, "alerts.yml": string(must(os.ReadFile("testdata/alerts.yml")))}.Write(t, c.Dir)
	_, page := c.getPage("/metrics", token)
	c.tool(page, "promtool", "check", "metrics")
	c.tool("", "promtool", "check", "rules", "rules.yml")
	c.tool("", "promtool", "test", "rules", "alerts.yml")

	free := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	free.Close()
	server := exec.CommandContext(t.Context(), "prometheus", "--config.file", c.path("prometheus.yml"), "--storage.tsdb.path", c.path("tsdb"), "--web.listen-address", free.Addr().String())
	exited := must(sysproc.Start(server))
	t.Cleanup(func() { t.Log("prometheus:", <-exited) })
	query := func(expr string) (string, error) {
		out, err := exec.CommandContext(t.Context(), "promtool", "query", "instant", "http://"+free.Addr().String(), expr).Output()
		return strings.TrimSpace(string(out)), err
	}
	c.until("Prometheus has the job", func() bool {
		out, _ := query(`motley_jobs_ended_total{state="succeeded"} == 1`)
		return out != ""
	})
	scraped := must(query(`{job="motley"}`))
	for _, name := range regexp.MustCompile(`motley_\w+`).FindAllString(rules+dashboard, -1) {
		if !strings.Contains(scraped, name+"{") {
			t.Errorf("there is no metric %s", name)
		}
	}
	var parsed struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	c.check(json.Unmarshal([]byte(dashboard), &parsed))
	for _, panel := range parsed.Panels {
		if expr := panel.Targets[0].Expr; !strings.Contains(expr, "rate(") && !strings.Contains(expr, "increase(") {
			if out, err := query(strings.NewReplacer("$manager", must(auth.ParseToken(token)).Addresses[0], "$node", ".*").Replace(expr)); out == "" {
				t.Errorf("%s gives nothing: %v", expr, err)
			}
		}
	}
	c.Token = token
	c.refuses("pool rm etl", "not viewer")
}
