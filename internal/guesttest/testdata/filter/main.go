// Filter is many plain filters in one module, which is then compiled only once.
// It acts by the name of its file, such as head.wasm.
package main

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

var (
	in  = bufio.NewScanner(os.Stdin)
	out = bufio.NewWriter(os.Stdout)
)

func eachLine(f func(line string) string) func() {
	return func() {
		for in.Scan() {
			fmt.Fprintln(out, f(in.Text()))
		}
	}
}

var filters = map[string]func(){
	"cat":   func() { _, _ = io.Copy(out, os.Stdin) },
	"upper": eachLine(strings.ToUpper),
	"x":     func() { fmt.Fprint(out, "x") },
	"head": func() {
		in.Scan()
		fmt.Fprintln(out, in.Text())
	},
	// Unlike a random number, the time differs in a second attempt.
	"clock-key": eachLine(func(line string) string { return fmt.Sprintf("%d\t%s", time.Now().UnixNano(), line) }),
	"slow": eachLine(func(line string) string {
		_ = out.Flush()
		time.Sleep(50 * time.Millisecond)
		return line
	}),
	"random": func() { fmt.Fprintln(out, rand.Text()) },
	"now":    func() { fmt.Fprintln(out, time.Now().Unix()) },
	"world":  func() { fmt.Fprintln(out, os.Args[1:], os.Environ()) },
	"files": func() {
		for _, name := range os.Args[1:] {
			wrote := os.WriteFile(name, []byte("x"), 0o600) == nil || os.Truncate(name, 0) == nil || os.Remove(name) == nil
			text, err := os.ReadFile(name)
			fmt.Fprintf(out, "%s: %q read=%t write=%t\n", name, text, err == nil, wrote)
		}
	},
	"counters": eachLine(func(line string) string {
		fmt.Fprintf(os.Stderr, "reporter:counter:input,lines,1\nsaw %s\n", line)
		return line
	}),
	"status": eachLine(func(line string) string {
		fmt.Fprintln(os.Stderr, "reporter:status:at", line)
		return line
	}),
	"allergic": eachLine(func(line string) string {
		if strings.Contains(line, "nuts") {
			_ = out.Flush()
			panic("nuts")
		}
		return line
	}),
	"getenv":  eachLine(func(line string) string { return os.ExpandEnv(strings.Join(os.Args[1:], "\t")) + "\t" + line }),
	"bracket": eachLine(func(line string) string { return fmt.Sprintf("%q", line) }),
	// It writes a file of so many MiB for each argument, and removes it unless that is negative.
	"temp": func() {
		left, _ := os.ReadDir("/tmp")
		fmt.Fprintln(out, len(left), os.Symlink("/", "/tmp/link") == nil, os.WriteFile("/tmp/../escaped", nil, 0o600) == nil)
		for i, arg := range os.Args[1:] {
			n, _ := strconv.Atoi(arg)
			name := fmt.Sprint("/tmp/", i)
			_ = os.WriteFile(name, make([]byte, max(n, -n)<<20), 0o600)
			back, _ := os.ReadFile(name)
			if fmt.Fprintln(out, len(back)>>20); n > 0 {
				_ = os.Remove(name)
			}
		}
	},
	// It does what else programs do in /tmp, and lists its side files.
	"chores": func() {
		fmt.Fprintln(out, errors.Join(os.MkdirAll("/tmp/a/b", 0o777), os.WriteFile("/tmp/a/b/f", []byte("text"), 0o666), os.Truncate("/tmp/a/b/f", 1),
			os.Chtimes("/tmp/a/b/f", time.Now(), time.Now()), os.Rename("/tmp/a/b/f", "/tmp/f"), os.RemoveAll("/tmp/a")))
		_ = filepath.Walk(os.Args[1], func(path string, info os.FileInfo, err error) error {
			fmt.Fprintln(out, path, err == nil && info.IsDir())
			return nil
		})
	},
	"exit": func() {
		fmt.Fprintln(os.Stderr, "bad \x1b[2J luck")
		os.Exit(3)
	},
	"sleep": func() { time.Sleep(time.Hour) },
	"hog": func() {
		for all := [][]byte{}; ; {
			all = append(all, make([]byte, 8<<20))
		}
	},
	"flood": func() {
		for range 20_000 {
			fmt.Fprintln(os.Stderr, strings.Repeat("flood ", 100))
		}
		fmt.Fprintln(os.Stderr, "last words")
	},
	// These two ignore errors, as careless programs do.
	"endless-line": func() {
		for {
			_, _ = os.Stdout.Write(bytes.Repeat([]byte("x"), 1<<20))
		}
	},
	"yes": func() {
		for lines := bytes.Repeat([]byte("yes\n"), 1<<16); ; {
			_, _ = os.Stdout.Write(lines)
		}
	},
}

func main() {
	filters[strings.TrimSuffix(os.Args[0], ".wasm")]()
	_ = out.Flush()
}
