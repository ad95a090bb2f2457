package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/sdk/client"
)

func TestFlowScripts(t *testing.T) {
	t.Parallel()
	params := scriptParams(t)
	params.Dir = "testdata/flows"
	testscript.Run(t, params)
}

// motley returns any command.
func (w workspace) motley(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.Context(), "motley", args...)
	cmd.Dir, cmd.Stderr = w.dir, new(strings.Builder)
	return cmd
}

func (w workspace) output(args ...string) string {
	w.Helper()
	cmd := w.motley(args...)
	output, err := cmd.Output()
	if err != nil {
		w.Fatalf("motley %v: %v\n%s", args, err, cmd.Stderr)
	}
	return string(output)
}

// value returns the one value that a query gives.
func (w workspace) value(query string, args ...any) string {
	w.Helper()
	_, value, _ := strings.Cut(w.output("sql", fmt.Sprintf(query, args...)), "\n")
	return strings.TrimSpace(value)
}

// stalling has an activity that never ends while the file z says "stall", after one that does.
const stalling = `
inputs:
  parts: {files: parts}
activities:
  sizes: {map: op.wasm, args: size, from: parts, with: counted, adds: {size: integer}}
  counted: {reduce: count, from: parts, by: [], adds: {n: integer}}
outputs: {sizes: "-"}
`

func writeStalling(dir, name string) {
	writeGuests(dir, "operator", "op")
	must(0, os.Mkdir(filepath.Join(dir, "parts"), 0o700))
	for file, text := range map[string]string{name + ".yaml": stalling, "parts/a": name, "parts/b": name, "parts/c": name, "parts/z": "stall"} {
		must(0, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600))
	}
}

func TestALocalRunCanBeWatchedStoppedAndResumed(t *testing.T) {
	t.Parallel()
	for name, state := range map[string]string{"killed": "failed", "cancelled": "cancelled", "interrupted": "cancelled"} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			writeStalling(w.dir, name)
			cmd := w.motley("flow", "run", name+".yaml", "--cpus", "2")
			must(0, cmd.Start())
			var id string
			w.waitUntil("all but one activation have finished", func() bool {
				id = w.value("SELECT coalesce(max(id), 0) FROM runs WHERE name = '%s'", name)
				return w.value(`SELECT group_concat(state) AS states FROM (SELECT t.state FROM tasks t JOIN jobs ON id = job
					WHERE run = %s AND activity = 'sizes' AND stage = 'map' ORDER BY task)`, id) == "succeeded,succeeded,succeeded,running"
			})
			if got := w.output("flow", "cat", id, "counted"); got != "4\n" {
				t.Errorf("the relation counted has %q", got)
			}
			switch name {
			case "killed":
				must(0, cmd.Process.Kill())
			case "interrupted":
				must(0, cmd.Process.Signal(os.Interrupt))
			default:
				w.output("flow", "cancel", id)
			}
			if cmd.Wait() == nil || w.value("SELECT state FROM runs WHERE id = %s", id) != state {
				t.Errorf("the run has not ended as %s:\n%s", state, w.output("flow", "show", id))
			}
			w.write("parts/z", name)
			want := strings.ReplaceAll("parts/a\tN\nparts/b\tN\nparts/c\tN\nparts/z\tN\n", "N", fmt.Sprint(len(name)))
			if got := w.output("flow", "run", name+".yaml"); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
			if kept := w.value("SELECT kept FROM activities JOIN runs r ON id = run WHERE r.name = '%s' AND activities.name = 'sizes' ORDER BY id DESC LIMIT 1", name); kept != "3" {
				t.Errorf("%s activations were kept, not 3", kept)
			}
		})
	}
}

func TestIndependentActivitiesRunTogether(t *testing.T) {
	c := newCluster(t, "abc")
	writeGuests(c.Dir, "operator", "op")
	c.write("z", "stall")
	c.write("both.yaml", `
inputs: {z: {files: z}}
activities:
  one: &stalls {map: op.wasm, args: size, from: z, adds: {size: integer}}
  other: *stalls`)
	c.run("flow run both.yaml --detach")
	c.until("both have a job", func() bool {
		return ask(t, c.Client, "SELECT count(*) FROM jobs WHERE state = 'running' AND command LIKE 'map op.wasm%'") == "[[2]]"
	})
}

func TestAFailedActivationCanBeReplayed(t *testing.T) {
	c := newCluster(t, "a")
	writeStalling(c.Dir, "replayed")
	c.write("parts/z", "bad")
	c.refuses("flow run replayed.yaml", "a bad file")
	job := strings.Trim(ask(t, c.Client, "SELECT id FROM jobs WHERE state = 'failed'"), "[]")
	c.refuses("job replay "+job, "a bad file")
	c.refuses("job replay "+job+" --with op.wasm", "a bad file")
	if got := c.run("job replay " + job + " --with identity"); got != "parts/z\n" {
		t.Errorf("its input was %q", got)
	}
}

// However a random chain of operators is run, it gives what a plain loop does.
func TestRandomChains(t *testing.T) {
	w := newWorkspace(t)
	writeGuests(w.dir, "operator", "op")
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 6))
		pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
		tuples, csv := [][2]int{}, "k,v\n"
		for range []int{0, 5, 300, 3000}[seed%4] {
			tuples = append(tuples, [2]int{r.IntN(50), r.IntN(1000)})
			csv += fmt.Sprintf(pick("%d,%d\n", "%03d,%d\n"), tuples[len(tuples)-1][0], tuples[len(tuples)-1][1])
		}
		text := fmt.Sprintf("strategy: %s\ndispatch: %s\ninputs:\n  a0: {path: in.csv, fields: {k: integer, v: integer}}\nactivities:\n",
			pick("first-activity-first", "first-tuple-first", "first-tuple-first"), pick("dynamic", "static"))
		const steps = 6
		for i := range steps {
			options := pick("", "", "", ", tuples: 400")
			switch column := r.IntN(2); r.IntN(4) {
			case 0, 1:
				options += ", map: op.wasm, args: [mod, 97], reads: v, adds: {v: integer}"
				for i := range tuples {
					tuples[i][1] %= 97
				}
			case 2:
				options += ", filter: op.wasm, args: even, reads: " + "kv"[column:column+1]
				tuples = slices.DeleteFunc(tuples, func(tuple [2]int) bool { return tuple[column]%2 != 0 })
			default:
				options = pick(options+", reduce: op.wasm, args: sum", ", reduce: sum") + ", by: k, adds: {v: integer}, partitions: " + pick("1", "3")
				sums := map[int]int{}
				for _, tuple := range tuples {
					sums[tuple[0]] += tuple[1]
				}
				tuples = mapEach(slices.Collect(maps.Keys(sums)), func(k int) [2]int { return [2]int{k, sums[k]} })
			}
			text += fmt.Sprintf("  a%d: {from: a%d%s}\n", i+1, i, options)
		}
		w.write("in.csv", csv)
		w.write("chain.yaml", text+fmt.Sprintf("  all: {sr-query: 'SELECT k, v FROM a%d ORDER BY k, v', from: a%[1]d}\noutputs: {all: '-'}\n", steps))
		slices.SortFunc(tuples, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
		want := strings.Join(mapEach(tuples, func(tuple [2]int) string { return fmt.Sprintf("%d\t%d\n", tuple[0], tuple[1]) }), "")
		if got := w.output("flow", "run", "chain.yaml"); got != want {
			t.Fatalf("seed %d gives\n%.300s\nand not\n%.300s\nfrom\n%s", seed, got, want, text)
		}
	}
}

// A program that answers nothing until its input ends is started again, so that the host's memory stays bounded.
func TestAProgramThatHoardsItsInput(t *testing.T) {
	w := newWorkspace(t)
	writeGuests(w.dir, "operator", "op")
	var in, want strings.Builder
	for i := range 25_000 {
		fmt.Fprintf(&in, "%d\t%01000d\n", i, i)
		fmt.Fprintf(&want, "%d\t%01000d\t%[1]d\n", i, i)
	}
	w.write("in", in.String())
	w.write("hoard.yaml", `
inputs:
  rows: {path: in, format: tuples, fields: {n: integer, text: text}}
activities:
  again: {map: op.wasm, args: hoard, from: rows, reads: n, tuples: 25000, adds: {m: integer}}
outputs: {again: "-"}`)
	if w.output("flow", "run", "hoard.yaml") != want.String() {
		t.Error("some answer is not beside its tuple")
	}
}

func TestTheManualsWorkflowAndQueries(t *testing.T) {
	w := newWorkspace(t)
	blocks := func(page, language string) []string {
		text := string(must(os.ReadFile("../../docs/" + page)))
		return mapEach(regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(text, -1), func(m []string) string { return m[1] })
	}
	w.write("sales.yaml", blocks("workflows.md", "yaml")[0])
	w.write("sales.csv", "city,amount\nOslo,7.5\nRome,2\nOslo,4\n")
	if got := w.output("flow", "run", "sales.yaml"); got != "Oslo\t11.5\n" {
		t.Errorf("got %q", got)
	}
	for query := range strings.SplitSeq(blocks("provenance.md", "sql")[0], "\n\n") {
		w.output("sql", "--", query)
	}
	// Each view has the columns that the manual lists.
	rows := regexp.MustCompile("(?m)^\\| `(\\w+)` \\| [^|]*\\| (.*)").FindAllStringSubmatch(string(must(os.ReadFile("../../docs/provenance.md"))), -1)
	for _, row := range rows {
		listed := strings.NewReplacer("and the five totals of `attempts`", "`input_records` `input_bytes` `emitted_records` `output_bytes` `spilled_bytes`").Replace(row[2])
		want := strings.Fields(regexp.MustCompile("\\(.*?\\)|[`*,|]").ReplaceAllString(listed, ""))
		if got := strings.Fields(w.output("sql", "SELECT * FROM "+row[1]+" LIMIT 0")); !slices.Equal(got, want) {
			t.Errorf("%s has %v, and the manual says %v", row[1], got, want)
		}
	}
	if len(rows) != 9 {
		t.Errorf("the manual has %d views", len(rows))
	}
}

func (c testCluster) write(name, text string) {
	c.check(os.WriteFile(c.path(name), []byte(text), 0o600))
}

func ask(t *testing.T, who *client.Client, query string) string {
	t.Helper()
	answer, err := who.Select(t.Context(), query)
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return fmt.Sprint(answer.Rows)
}

// writeSlowFlow writes slow.yaml, which slowly copies 30 numbers to a folder.
func (c testCluster) writeSlowFlow(output string) {
	writeGuests(c.Dir, "operator", "op")
	c.write("in", numbers(30))
	c.write("slow.yaml", `
inputs:
  rows: {path: in, format: tuples, fields: {n: integer}}
activities:
  slow: {map: op.wasm, args: slow, from: rows, tuples: 1, adds: {n: integer}}
outputs: {slow: "`+output+`"}`)
}

func TestARunOutlivesItsClientAndItsManager(t *testing.T) {
	c := newCluster(t, "ab")
	c.writeSlowFlow("dfs:/out")
	const finished = "FROM attempts JOIN jobs ON id = job WHERE activity = 'slow' AND stage = 'map' AND counts"
	cmd := c.Command(t.Context(), "flow", "run", "slow.yaml")
	c.check(cmd.Start())
	c.until("some activations have finished", func() bool { return ask(t, c.Client, "SELECT count(*) > 3 "+finished) == "[[1]]" })
	_, _ = cmd.Process.Kill(), cmd.Wait()
	c.check(c.Restart(t.Context(), "manager"))
	c.run("flow wait 1")
	if got := c.run("fs cat dfs:/out/part-*"); got != numbers(30) {
		t.Errorf("got %q", got)
	}
	if got := ask(t, c.Client, "SELECT count(*) "+finished); got != "[[30]]" {
		t.Errorf("%s activations have finished, for 30 tuples", got)
	}
	if got := ask(t, c.Client, "SELECT group_concat(state) FROM activities"); got != "[[succeeded,succeeded]]" {
		t.Errorf("the activities are %s", got)
	}

	// An unchanged rerun starts no job, and leaves the output alone.
	jobs := ask(t, c.Client, "SELECT count(*) FROM jobs")
	if c.run("flow run slow.yaml"); ask(t, c.Client, "SELECT count(*) FROM jobs") != jobs {
		t.Errorf("a rerun has started jobs:\n%s", c.run("job ls"))
	}
	if lineage := c.run("lineage dfs:/out"); !strings.Contains(lineage, "map op.wasm slow") || !regexp.MustCompile(`input +in, 150 B`).MatchString(lineage) {
		t.Errorf("the lineage is\n%s", lineage)
	}

	// What has been deleted is made again.
	c.run("flow clean")
	c.refuses("flow cat 1 slow", "no longer kept")
	c.run("flow run slow.yaml")
	c.refuses("flow cat 1 slow", "no longer kept")
	if got := c.run("flow cat 3 slow"); got != numbers(30) {
		t.Errorf("got %q", got)
	}
}

func TestAnActivationIsLocalWhereItsFileIs(t *testing.T) {
	c := newCluster(t, "abc")
	writeGuests(c.Dir, "operator", "op")
	var want []string
	for i := range 6 {
		name := fmt.Sprint("/files/", i)
		c.put(name, "replica-1", randomBytes(200_000+i))
		want = append(want, c.stripes(name)[0].Pieces[0].Node.Name)
	}
	for i, node := range want {
		c.write("sizes.yaml", fmt.Sprintf("inputs: {one: {files: 'dfs:/files/%d'}}\nactivities: {size: {map: op.wasm, args: size, from: one, adds: {size: integer}}}\noutputs: {size: '-'}", i))
		if got := c.run("flow run sizes.yaml"); got != fmt.Sprintf("dfs:/files/%d\t%d\n", i, 200_000+i) {
			t.Errorf("got %q", got)
		}
		// On a busy machine it may not wait for that node, but no other counts as local.
		if got := ask(t, c.Client, "SELECT min(local = (node = '"+node+"')) FROM attempts WHERE job = (SELECT max(id) FROM jobs)"); got != "[[1]]" {
			t.Errorf("file %d is on %s, and the attempts are %s", i, node, ask(t, c.Client, "SELECT job, node, local FROM attempts"))
		}
	}
}

func TestUsersSeeOnlyTheirOwnHistory(t *testing.T) {
	c := newCluster(t, "ab")
	writeStalling(c.Dir, "secret")
	annToken, ann := c.token(api.User, "ann", 0)
	_, bob := c.token(api.User, "bob", 0)
	_, viewer := c.token(api.Viewer, "eve", 0)
	cmd := c.Command(t.Context(), "flow", "run", "secret.yaml")
	cmd.Env = append(cmd.Env, "MOTLEY_TOKEN="+annToken)
	c.check(cmd.Start())
	c.until("the run stalls", func() bool {
		return ask(t, ann, "SELECT count(*) FROM tasks t JOIN jobs ON id = job WHERE activity = 'sizes' AND stage = 'map' AND t.state = 'succeeded'") == "[[3]]"
	})
	counted := must(ann.Relation(t.Context(), api.RelationQuery{Run: 1, Name: "counted"}))
	for _, view := range []string{"runs", "activities", "jobs", "tasks", "attempts", "files", "job_files"} {
		if query := "SELECT count(*) FROM " + view; ask(t, bob, query) != "[[0]]" || ask(t, ann, query) == "[[0]]" {
			t.Errorf("of %s, bob sees %s and ann %s", view, ask(t, bob, query), ask(t, ann, query))
		}
	}
	if got := ask(t, viewer, "SELECT count(*) > 0, count(command), (SELECT count(*) FROM job_files), (SELECT count(parameters) FROM runs) FROM jobs"); got != "[[1 0 0 0]]" {
		t.Errorf("a viewer sees %s", got)
	}
	if run := must(viewer.Run(t.Context(), api.RunQuery{ID: 1})); strings.Contains(fmt.Sprint(run), "op.wasm") {
		t.Errorf("a viewer is shown %v", run)
	}
	traced := api.TraceQuery{Digests: []string{counted.Parts[0].Digest}}
	if known(must(bob.Lineage(t.Context(), traced))) || !known(must(ann.Lineage(t.Context(), traced))) {
		t.Error("only ann should be told of her jobs")
	}
	refusedWith(t, second(bob.Run(t.Context(), api.RunQuery{ID: 1})), "another user")
	refusedWith(t, second(bob.CancelRun(t.Context(), 1)), "another user")
	refusedWith(t, second(bob.Relation(t.Context(), api.RelationQuery{Run: 1, Name: "counted"})), "another user")
	theft := "inputs: {x: 'dfs:" + api.RelationFolder("ann") + "'}"
	refusedWith(t, second(bob.SubmitFlow(t.Context(), api.FlowSpec{File: "f", Text: []byte(theft)})), "permission denied")

	if run := must(ann.CancelRun(t.Context(), 1)); run.State != api.Cancelled || cmd.Wait() == nil {
		t.Errorf("the run is %s", run.State)
	}
	if got := ask(t, c.Client, "SELECT count(*) FROM attempts WHERE outcome = 'running'"); got != "[[0]]" {
		t.Errorf("%s attempts are running", got)
	}
}

func TestOldHistoryIsForgotten(t *testing.T) {
	c := newCluster(t, "a", "--history", "1s")
	c.write("old.yaml", "inputs: {x: old.yaml}\nactivities: {n: {job: {reduce: count}, from: x}}\noutputs: {n: 'dfs:/n'}")
	c.run("flow run old.yaml --detach")
	c.until("the output is there", func() bool { return second(c.Stat(t.Context(), "/n")) == nil })
	c.until("it has been forgotten", func() bool {
		return ask(t, c.Client, "SELECT (SELECT count(*) FROM runs) + (SELECT count(*) FROM jobs) + (SELECT count(*) FROM attempts) + (SELECT count(*) FROM job_files)") == "[[0]]"
	})
	c.run("fs cat dfs:/n/part-00000")
}
