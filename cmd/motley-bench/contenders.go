package main

import (
	"bufio"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/motley/motley/internal/sysproc"
	"github.com/motley/motley/internal/toolchain"
)

// A contender runs one workload from an input file to a new output folder.
type contender struct {
	name string
	run  func(ctx context.Context, input, output string) error
}

func runQuietly(cmd *exec.Cmd) error {
	var messages strings.Builder
	cmd.Stderr = &messages
	if err := sysproc.Run(cmd); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, messages.String())
	}
	return nil
}

// build builds the binary and a guest from the checkout.
func (b *bench) build(ctx context.Context, guest string) (binary, module string, err error) {
	binary, module = filepath.Join(b.dir, "motley"), filepath.Join(b.dir, filepath.Base(guest)+".wasm")
	if err := runQuietly(exec.CommandContext(ctx, "go", "build", "-C", b.checkout, "-o", binary, "./cmd/motley")); err != nil {
		return "", "", err
	}
	code, err := toolchain.Build(ctx, filepath.Join(b.checkout, guest), filepath.Join(b.dir, "builds"))
	if err != nil {
		return "", "", err
	}
	return binary, module, os.WriteFile(module, code, 0o600)
}

func (b *bench) motley(ctx context.Context, name, example string, w workload) (contender, error) {
	binary, module, err := b.build(ctx, "examples/"+example)
	return contender{name, func(ctx context.Context, input, output string) error {
		args := []string{"run", "--local", module, "-i", input, "-o", output, "--cpus", strconv.Itoa(b.cpus), "--scratch", b.dir}
		return runQuietly(exec.CommandContext(ctx, binary, append(args, w.flags...)...))
	}}, err
}

func (b *bench) duckDB(w workload) contender {
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
	return contender{"DuckDB", func(ctx context.Context, input, output string) error {
		if err := os.Mkdir(output, 0o700); err != nil {
			return err
		}
		script := fmt.Sprintf(`SET threads = %d;
			SET preserve_insertion_order = %t;
			SET temp_directory = %s;
			SET VARIABLE path = %s;
			CREATE VIEW input AS FROM read_csv(getvariable('path'),
				columns = {'line': 'VARCHAR'}, delim = '|', quote = '', escape = '', header = false, auto_detect = false);
			COPY (%s) TO %s (FORMAT csv, HEADER false, DELIMITER '\t', QUOTE '');`,
			b.cpus, w.ordered, quote(filepath.Join(b.dir, "duckdb")), quote(input), w.duckDB, quote(filepath.Join(output, "part-0")))
		return runQuietly(exec.CommandContext(ctx, b.duckDBPath, "-bail", "-c", script))
	}}
}

//go:embed *.java
var sparkSources embed.FS

// A sparkPeer is one JVM that stays up, so that Spark is timed warm.
type sparkPeer struct {
	requests io.WriteCloser
	replies  *bufio.Scanner
	exited   <-chan error
	logPath  string
}

func (b *bench) startSpark(ctx context.Context) (*sparkPeer, error) {
	sources := filepath.Join(b.dir, "java")
	if err := errors.Join(os.RemoveAll(sources), os.CopyFS(sources, sparkSources)); err != nil {
		return nil, err
	}
	classes := filepath.Join(b.sparkJars, "*")
	if err := runQuietly(exec.CommandContext(ctx, "javac", "-proc:none", "-d", b.dir, "-cp", classes+":"+sources, filepath.Join(sources, "SparkPeer.java"))); err != nil {
		return nil, err
	}
	args := []string{"-Xms" + sparkHeap, "-Xmx" + sparkHeap, "-XX:+UseParallelGC", "-Djava.io.tmpdir=" + b.dir, "-cp", classes + ":" + b.dir}
	for _, pkg := range []string{"java.lang", "java.lang.invoke", "java.io", "java.net", "java.nio", "java.util", "java.util.concurrent", "sun.nio.ch"} {
		args = append(args, "--add-opens=java.base/"+pkg+"=ALL-UNNAMED")
	}
	cmd := exec.CommandContext(ctx, "java", append(args, "SparkPeer", strconv.Itoa(b.cpus), needle)...)
	p := &sparkPeer{logPath: filepath.Join(b.dir, "spark.log")}
	log, logErr := os.Create(p.logPath)
	requests, requestsErr := cmd.StdinPipe()
	replies, repliesErr := cmd.StdoutPipe()
	if err := errors.Join(logErr, requestsErr, repliesErr); err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Dir, cmd.Stderr = b.dir, log
	p.requests, p.replies = requests, bufio.NewScanner(replies)
	var err error
	p.exited, err = sysproc.Start(cmd)
	return p, err
}

// sparkHeap is large enough that Spark need not spill a gigabyte of input.
const sparkHeap = "8g"

func (p *sparkPeer) contender(job string) contender {
	api, _, _ := strings.Cut(job, " ")
	return contender{"Spark " + api, func(_ context.Context, input, output string) error {
		_, err := fmt.Fprintf(p.requests, "%s\n%s\n%s\n", job, input, output)
		if err != nil || !p.replies.Scan() || p.replies.Text() != "done" {
			return fmt.Errorf("the Spark job failed; see %s", p.logPath)
		}
		return nil
	}}
}

func (p *sparkPeer) stop() error { return errors.Join(p.requests.Close(), <-p.exited) }
