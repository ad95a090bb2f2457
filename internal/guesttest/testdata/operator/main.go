// Operator is the program of a workflow's activity. Its first argument says what it does.
package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"strings"
	"time"
)

var (
	in  = bufio.NewScanner(os.Stdin)
	out = bufio.NewWriter(os.Stdout)
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func each(f func(line string)) func() {
	return func() {
		for in.Scan() {
			f(in.Text())
		}
	}
}

func say(values ...any) { fmt.Fprintln(out, values...) }

func number(text string) int { return must(strconv.Atoi(text)) }

// read fails on a file that says "bad", and never ends on one that says "stall".
func read(path string) []byte {
	text := must(os.ReadFile(path))
	if bytes.HasPrefix(text, []byte("stall")) {
		time.Sleep(time.Hour)
	} else if bytes.HasPrefix(text, []byte("bad")) {
		log.Fatal("a bad file")
	}
	return text
}

// reduce folds the last field of each group, whose key is all the others.
func reduce(value func(string) int) func() {
	return func() {
		key, total, started := "", 0, false
		each(func(line string) {
			tab := strings.LastIndexByte(line, '\t') + 1
			if started && line[:tab] != key {
				say(key + strconv.Itoa(total))
				total = 0
			}
			key, total, started = line[:tab], total+value(line[tab:]), true
		})()
		say(key + strconv.Itoa(total))
	}
}

var operators = map[string]func(){
	"cat":     each(func(line string) { say(line) }),
	"print":   each(func(string) { say(strings.Join(os.Args[2:], "\t")) }),
	"twice":   each(func(line string) { say(line + "\n" + line) }),
	"nothing": func() {},
	"first":   func() { in.Scan(); say(in.Text()) },
	"hoard":   func() { must(out.Write(must(io.ReadAll(os.Stdin)))) },
	"crlf":    each(func(line string) { say(line + "\r") }),
	"side":    each(func(string) { say(strings.Join(strings.Fields(string(read(os.Args[2]))), "+")) }),
	"slow":    each(func(line string) { time.Sleep(100 * time.Millisecond); say(line) }),
	"square": each(func(line string) {
		fmt.Fprintln(os.Stderr, "reporter:counter:tuples,squared,1")
		say(number(line) * number(line))
	}),
	"mod": each(func(line string) { say(number(line) % number(os.Args[2])) }),
	"halve": each(func(line string) {
		fmt.Fprintln(os.Stderr, "reporter:counter:tuples,left,"+strconv.Itoa(min(number(line)/2, 1)))
		say(number(line) / 2)
	}),
	"even": each(func(line string) {
		if number(line)%2 == 0 {
			say(line)
		}
	}),
	"words": each(func(line string) {
		for word := range strings.FieldsSeq(line) {
			say(word + "\t1")
		}
	}),
	"sum":   reduce(number),
	"sizes": reduce(func(path string) int { return len(read(path)) }),
	"size":  each(func(path string) { say(len(read(path))) }),
	"upper": each(func(path string) {
		const target = "/tmp/upper.txt"
		say(target)
		must(0, out.Flush()) // before the file is there
		must(0, os.WriteFile(target, bytes.ToUpper(read(path)), 0o600))
	}),
	// It dies on a key of 13, unless it may have much memory.
	"hungry": reduce(func(value string) int {
		if strings.HasPrefix(in.Text(), "13\t") {
			return number(value) + bytes.Count(make([]byte, 100<<20), []byte("x"))
		}
		return number(value)
	}),
}

func main() {
	in.Buffer(nil, 1<<20)
	operators[os.Args[1]]()
	must(0, out.Flush())
}
