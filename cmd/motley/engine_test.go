package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A plainJob says what a job's output is, given each key with its values.
type plainJob struct {
	args   string
	reduce func(key string, values []string) []string
}

func total(key string, values []string) []string {
	sum := 0
	for _, v := range values {
		sum += must(strconv.Atoi(v))
	}
	return []string{fmt.Sprint(key, "\t", sum)}
}

func each(key string, values []string) (lines []string) {
	for _, v := range values {
		lines = append(lines, key+"\t"+v)
	}
	return lines
}

var plainJobs = []plainJob{
	{"--reduce identity", each},
	{"--map cat.wasm --reduce cat.wasm", each},
	{"--map cat.wasm --reduce sum", total},
	{"--combine sum --reduce sum", total},
	{"add.wasm", total},
	{"join.wasm", func(key string, values []string) []string {
		return []string{key + "\t" + strings.Join(values, ";") + ";"}
	}},
	{"--reduce count", func(key string, values []string) []string { return []string{fmt.Sprint(key, "\t", len(values))} }},
	{"--reduce distinct", func(key string, values []string) []string {
		return each(key, slices.Compact(slices.Sorted(slices.Values(values))))
	}},
}

func keyOf(line string) string {
	key, _, _ := strings.Cut(line, "\t")
	return key
}

// randomInput writes a few files, and returns the values of each key.
func randomInput(w workspace, r *rand.Rand) (args string, size int, groups map[string][]string) {
	groups = map[string][]string{}
	keys := 1 << r.IntN(12)
	for i := range 1 + r.IntN(3) {
		var text strings.Builder
		for range r.IntN(1500) {
			n := r.IntN(1 + r.IntN(keys))
			key, value := strings.Repeat("\xffé", n%7)+strings.TrimLeft(strconv.Itoa(n), "0"), strconv.Itoa(r.IntN(30)-5)
			groups[key] = append(groups[key], value)
			text.WriteString(key + "\t" + value + []string{"\n", "\r\n", "\r"}[r.IntN(3)])
		}
		w.write(fmt.Sprint(i), strings.TrimSuffix(text.String(), "\n"))
		args, size = fmt.Sprint(args, " -i ", i), size+text.Len()
	}
	return args, size, groups
}

func TestEngineAgainstPlainMapReduce(t *testing.T) {
	t.Parallel()
	for seed := range 6 * len(plainJobs) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, r, job := newWorkspace(t), rand.New(rand.NewPCG(uint64(seed), 0)), plainJobs[seed%len(plainJobs)]
			writeGuests(w.dir, "filter", "cat")
			writeGuests(w.dir, "job", "add", "join")
			inputs, size, groups := randomInput(w, r)
			reducers, sorted, sortValues := 1+r.IntN(7), r.IntN(2) == 0, r.IntN(3) == 0
			args := fmt.Sprintf("%s %s --split-size %d --reducers %d --buffer %d --sorted=%t --sort-values=%t",
				job.args, inputs, 1+size/(1+r.IntN(12)), reducers, 2048<<r.IntN(8), sorted, sortValues)

			var want []string
			for key, values := range groups {
				if sortValues {
					slices.Sort(values)
				}
				want = append(want, job.reduce(key, values)...)
			}
			got := strings.FieldsFunc(w.run(args), func(r rune) bool { return r == '\n' })
			byKey := func(a, b string) int { return cmp.Compare(keyOf(a), keyOf(b)) }
			if slices.SortStableFunc(want, byKey); !sorted && reducers > 1 {
				slices.SortStableFunc(got, byKey)
			}
			if !slices.Equal(got, want) {
				t.Errorf("motley run %s\ngot  %.30q\nwant %.30q", args, got[:min(len(got), 20)], want[:min(len(want), 20)])
			}
		})
	}
}

func TestSortedOutputFollowsTheMappersKeys(t *testing.T) {
	w := newWorkspace(t)
	writeGuests(w.dir, "filter", "upper")
	var text strings.Builder
	for i := range 40_000 {
		fmt.Fprintf(&text, "key %05d\n", i*7919%40_000)
	}
	w.write("in", text.String())
	w.run("--map upper.wasm --sorted --reducers 4 -i in -o out")
	for i := range 4 {
		if n := strings.Count(w.run(fmt.Sprint("--map identity -i out/part-0000", i)), "\n"); n < 9000 || n > 11_000 {
			t.Errorf("part %d has %d of 40,000 lines", i, n)
		}
	}
}

func TestRandomStreamsFollowSeedAndTask(t *testing.T) {
	w := newWorkspace(t)
	writeGuests(w.dir, "filter", "random")
	const args = "--map random.wasm --tasks 2"
	first := w.run(args + " --seed 1")
	if again := w.run(args + " --seed 1 --cpus 1"); again != first {
		t.Errorf("one seed gave %q and %q", first, again)
	}
	all := strings.Fields(first + w.run(args) + w.run(args))
	if slices.Sort(all); len(slices.Compact(all)) != 6 {
		t.Errorf("tasks or runs share a stream: %q", all)
	}
}

func TestSkewIsReported(t *testing.T) {
	w := newWorkspace(t)
	w.write("even", numbers(100_000))
	w.write("hot", strings.Repeat("the hot key\tand a value that makes it longer\n", 2_000_000))
	report := func(inputs string) string {
		cmd := w.command("--reducers 9 --sort-values -o out --overwrite " + inputs)
		must(0, cmd.Run())
		return fmt.Sprint(cmd.Stderr)
	}
	// A busy machine can hold up the small partitions as long as the large one.
	w.waitUntil("skew is reported", func() bool {
		return regexp.MustCompile(`reduce \d read 10\d MB in .*; its hottest key, "the hot key", has about 10\d MB`).MatchString(report("-i even -i hot"))
	})
	if text := report("-i even"); strings.Contains(text, "skew") {
		t.Errorf("got %s", text)
	}
}
