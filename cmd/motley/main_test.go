package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/motley/motley/internal/guesttest"
	"github.com/motley/motley/nodeagent/worker"
)

// TestMain puts this binary on the PATH as motley, with a cache of its own.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == worker.Command {
		main()
	}
	testscript.Main(withCache{m}, map[string]func(){"motley": main})
}

type withCache struct{ *testing.M }

func (m withCache) Run() int {
	dir := must(os.MkdirTemp("", "motley-test"))
	defer os.RemoveAll(dir)
	// The user's own login must not send these jobs to a cluster.
	must(0, errors.Join(os.Setenv(cacheVariable, dir), os.Setenv(configVariable, dir), os.Unsetenv(tokenVariable)))
	// Many of these tests mostly wait, as for a silent node to be given up.
	must(0, flag.Set("test.parallel", strconv.Itoa(max(4, runtime.GOMAXPROCS(0)))))
	return m.M.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var builds sync.Map

func build(pkg string) []byte {
	once, _ := builds.LoadOrStore(pkg, sync.OnceValue(func() []byte { return must(guesttest.Build(context.Background(), pkg)) }))
	return once.(func() []byte)()
}

// writeGuests writes NAME.wasm for each name, from a kind of guest: filter, job,
// operator, faulty or example.
func writeGuests(dir, kind string, names ...string) {
	for _, name := range names {
		var module []byte
		switch kind {
		case "filter":
			module = build(guesttest.Filter)
		case "job":
			module = build(guesttest.Job)
		case "operator":
			module = build(guesttest.Operator)
		case "example":
			module = build("examples/" + name)
		case "faulty":
			module = guesttest.Faulty()[name]
		}
		must(0, os.WriteFile(filepath.Join(dir, filepath.Base(name)+".wasm"), module, 0o600))
	}
}

// A workspace is a folder in which to run motley.
type workspace struct {
	*testing.T
	dir string
}

func newWorkspace(t *testing.T) workspace {
	t.Helper()
	t.Parallel()
	return workspace{t, t.TempDir()}
}

func (w workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w workspace) write(name, text string) { must(0, os.WriteFile(w.path(name), []byte(text), 0o600)) }

func (w workspace) command(args string) *exec.Cmd {
	cmd := exec.CommandContext(w.Context(), "motley", strings.Fields("run --scratch scratch "+args)...)
	cmd.Dir, cmd.Stderr = w.dir, new(bytes.Buffer)
	return cmd
}

func (w workspace) run(args string) string {
	w.Helper()
	cmd := w.command(args)
	output, err := cmd.Output()
	if err != nil {
		w.Fatalf("motley run %s: %v\n%s", args, err, cmd.Stderr)
	}
	return string(output)
}

func TestScripts(t *testing.T) {
	t.Parallel()
	params := scriptParams(t)
	params.Dir = "testdata"
	testscript.Run(t, params)
}

func scriptParams(t *testing.T, variables ...string) testscript.Params {
	t.Helper()
	return testscript.Params{
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, variables...)
			env.Setenv(configVariable, filepath.Join(env.WorkDir, ".config"))
			env.Setenv(cacheVariable, os.Getenv(cacheVariable))
			env.Setenv("GORACE", os.Getenv("GORACE"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"guests": func(ts *testscript.TestScript, _ bool, args []string) {
				writeGuests(ts.MkAbs("."), args[0], args[1:]...)
			},
			"status": expectStatus,
		},
		Condition: func(name string) (bool, error) {
			if name != "mount" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return exec.CommandContext(t.Context(), "unshare", "-rm", "mount", "-t", "tmpfs", "none", t.TempDir()).Run() == nil, nil
		},
	}
}

// expectStatus is the script command "status N PROGRAM ARGUMENTS".
func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

func TestTheREADMECommand(t *testing.T) {
	w := newWorkspace(t)
	root := must(filepath.Abs("../.."))
	counts := w.run(fmt.Sprintf("%s/examples/wordcount -i %[1]s/README.md", root))
	want := 0
	for word := range strings.FieldsSeq(string(must(os.ReadFile(root + "/README.md")))) {
		if word == "the" {
			want++
		}
	}
	if !strings.Contains(counts, fmt.Sprintf("\nthe\t%d\n", want)) {
		t.Errorf("the word \"the\" is not counted %d times in:\n%s", want, counts)
	}
}
