package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/internal/motleytest"
	"github.com/motley/motley/internal/sysproc"
)

// screenshotsVariable names a folder for pictures of each page that a test reaches.
const screenshotsVariable = "MOTLEY_TEST_SCREENSHOTS"

// A browser is one tab of headless Chromium, which checks certificates as it always does.
type browser struct {
	testCluster
	ctx  context.Context
	base string // of the dashboard's pages
}

func needTools(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil && os.Getenv(motleytest.RequireVariable) == "" {
			t.Skip(err)
		}
	}
}

// openBrowser fails the test on any error of a script or of the content policy, and on any request to another host.
func (c testCluster) openBrowser(home, host string) *browser {
	c.t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.NoSandbox, chromedp.WindowSize(1280, 800),
		chromedp.Env("HOME="+home), chromedp.WSURLReadTimeout(3*time.Minute), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stop := chromedp.NewExecAllocator(context.WithoutCancel(c.t.Context()), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	var mu sync.Mutex
	var faults []string
	listen := func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			faults = append(faults, fmt.Sprintf("%s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception))
		case *cdplog.EventEntryAdded:
			if e.Entry.Source == cdplog.EntrySourceSecurity {
				faults = append(faults, e.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if strings.Contains(e.DocumentURL, host) && !strings.Contains(e.Request.URL, "//"+host) {
				faults = append(faults, "a request for "+e.Request.URL)
			}
		case *page.EventJavascriptDialogOpening:
			go chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true}) //nolint:errcheck // the test then waits in vain
			if e.Type != page.DialogTypeConfirm {
				faults = append(faults, "a dialog: "+e.Message)
			}
		}
	}
	c.t.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // or else it is killed
		closeTab()
		stop()
		mu.Lock()
		defer mu.Unlock()
		if len(faults) > 0 {
			c.t.Errorf("the browser met: %q", faults)
		}
	})
	c.check(chromedp.Listen(ctx, listen))
	return &browser{testCluster: c, ctx: ctx}
}

// proxy runs "motley dashboard" with a token, and returns the links that it prints.
func (c testCluster) proxy(token string) (next func() string) {
	cmd := c.Command(c.t.Context(), "dashboard", "--no-browser")
	cmd.Env = append(cmd.Env, "MOTLEY_TOKEN="+token)
	links := bufio.NewScanner(must(cmd.StdoutPipe()))
	exited := must(sysproc.Start(cmd))
	c.t.Cleanup(func() { <-exited }) //nolint:errcheck // the test's end has killed it
	return func() string {
		if !links.Scan() {
			c.t.Fatal("motley dashboard has ended")
		}
		return links.Text()
	}
}

// enter follows a link of the proxy.
func (b *browser) enter(link string) {
	b.t.Helper()
	b.do(chromedp.Navigate(link))
	b.base = b.eval("location")
}

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 3*time.Minute)
	defer cancel()
	b.check(chromedp.Do(ctx, actions...))
}

func (b *browser) visit(address string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.base + address))
}

// eval returns the value of an expression as text, or "" while a page is loading.
func (b *browser) eval(format string, args ...any) string {
	text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, args...)+")"))
	return text
}

func (b *browser) text(selector string) string {
	return b.eval("[...document.querySelectorAll(%q)].map(e => e.innerText ?? e.textContent).join('\\n')", selector)
}

// sees waits until some element shows a text.
func (b *browser) sees(selector, text string) {
	b.t.Helper()
	if err := rig.Until(b.t.Context(), selector+" shows "+text, func() bool { return strings.Contains(b.text(selector), text) }); err != nil {
		b.t.Fatalf("%v; the page is:\n%s", err, b.text("body"))
	}
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// inspect checks that the page fits a narrow screen, and may keep pictures of it: light, dark and narrow.
func (b *browser) inspect(name string) {
	b.t.Helper()
	for _, look := range []struct {
		name, scheme string
		width        int64
	}{{"dark", "dark", 1280}, {"narrow", "light", 375}, {"light", "light", 1280}} {
		b.do(chromedp.EmulateViewport(look.width, 600))
		must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}}}))
		if b.eval("document.documentElement.scrollWidth <= innerWidth") != "true" {
			b.t.Errorf("%s is wider than %d pixels", name, look.width)
		}
		if dark := b.eval("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 99"); dark != fmt.Sprint(look.scheme == "dark") {
			b.t.Errorf("%s does not follow the %s scheme", name, look.scheme)
		}
		if dir := os.Getenv(screenshotsVariable); dir != "" {
			picture := must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))
			b.check(os.WriteFile(filepath.Join(dir, name+"-"+look.name+".png"), picture, 0o600))
		}
	}
}
