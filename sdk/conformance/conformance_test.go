// Package conformance_test holds every SDK to one behaviour, through the real command.
//
// Each folder of testdata that is named for a language has the same guest. Its
// arguments are MAPPER COMBINER REDUCER [PROPERTY...].
//
// The mappers:
//
//	echo        emits the line as a key
//	words       emits each word with 1
//	fields      emits each comma-separated field with its index
//	pairs       emits the first field with the second, or alone if there is none
//	tally       adds to the counters bytes and debt, and after the map emits "lines" with their number
//	after       has only tally's after-map hook
//	print       is echo, and prints "chatter" to standard output
//	fail        fails with "Refused"
//	rows        declares the columns name and content, and emits the second with the first
//	undeclared  asks for the column colour instead
//
// A combiner or reducer is none, a built-in, or one of these:
//
//	list   emits each value, and then their number, negated
//	first  emits the first value, and reads no other
//	keys   emits the key, and reads no value
//	total  emits the sum of the values
//
// A property is sorted, sort-values, numeric, reverse, partition-fields (of 1) or a format.
package conformance_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/motley/motley/internal/motleytest"
)

func TestMain(m *testing.M) { motleytest.Main(m) }

var checks = map[string]func(guest){
	"bytes":           anyBytesPassThrough,
	"words":           wordsEndAtWhiteSpace,
	"fields":          fieldsEndAtSeparators,
	"empty":           keysAndValuesMayBeEmpty,
	"large record":    aRecordMayBeLargerThanABatch,
	"large groups":    groupsSpanBatches,
	"integers":        integersHave64Bits,
	"combiners":       combinersRunBeforeTheReducer,
	"counters":        countersAndTheAfterMapHook,
	"errors":          errorsFailTheJob,
	"printing":        printingLeavesRecordsAlone,
	"order":           propertiesSetTheOrder,
	"partitions":      propertiesSetThePartitions,
	"rows":            rowsHaveFieldsByName,
	"bounded memory":  memoryDoesNotGrowWithRecords,
	"not as a filter": aJobIsNotAFilter,
}

func TestConformance(t *testing.T) {
	for _, language := range []string{"go", "rust", "c", "cpp", "zig", "assemblyscript"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			module := motleytest.Module(t, filepath.Join("testdata", language))
			for _, name := range slices.Sorted(maps.Keys(checks)) {
				t.Run(name, func(t *testing.T) { checks[name](guest{t, language, module, t.TempDir()}) })
			}
		})
	}
}

// A guest is one language's program, and a folder to run it in.
type guest struct {
	*testing.T
	language, module, dir string
}

// try runs the guest on input, with some more flags and then -- and its arguments.
func (g guest) try(input, args string) motleytest.Result {
	g.Helper()
	motleytest.Files{"input": input}.Write(g.T, g.dir)
	return motleytest.Try(g.T, g.dir, append([]string{"run", g.module, "-i", "input"}, strings.Fields(args)...)...)
}

func (g guest) expect(input, args, want string) motleytest.Result {
	g.Helper()
	result := g.try(input, args)
	if result.Status != 0 {
		g.Fatalf("%s: exit status %d\n%s", args, result.Status, result.Stderr)
	}
	motleytest.CompareLines(g.T, result.Stdout, want)
	return result
}

func (g guest) expectFailure(input, args string, messages ...string) {
	g.Helper()
	result := g.try(input, args)
	for _, message := range messages {
		if result.Status != 1 || result.Stdout != "" || !strings.Contains(result.Stderr, message) {
			g.Errorf("%s: got %+v, want a failure with %q", args, result, message)
		}
	}
}

// repeat joins what line makes of each number below n.
func repeat(n int, line func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i))
	}
	return text.String()
}

// randomLines has lines of every length across several windows of a scanner, in
// which some of marks come often, seldom or not at all.
func randomLines(marks, others string) string {
	r := rand.New(rand.NewPCG(1, 2))
	return repeat(4000, func(i int) string {
		rarity := []int{1, 2, 5, 17, 90, 1e9}[r.IntN(6)]
		return repeat(i%200, func(int) string {
			alphabet := others
			if r.IntN(rarity) == 0 {
				alphabet = marks
			}
			return alphabet[r.IntN(len(alphabet)):][:1]
		}) + "\n"
	})
}

func anyBytesPassThrough(g guest) {
	all := strings.NewReplacer("\n", "", "\r", "").Replace(repeat(256, func(i int) string { return string([]byte{byte(i)}) }))
	text := "\n" + all + "\n\n\x00\nMOTLEY\x00\x01\n"
	g.expect(text, "-- echo none none", text)
	g.expect("\xff\x00k,\x00\xfe\n", "-- pairs none first", "\xff\x00k\t\x00\xfe\n")
	g.expect("", "-- echo none list", "")
}

func wordsEndAtWhiteSpace(g guest) {
	const spaces = " \t\v\f"
	text, want := randomLines(spaces, "ab\x00\x08\x0e\x1f!\x85\x89\xa0\xff"), new(strings.Builder)
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(spaces+"\n", r) }) {
		want.WriteString(word + "\t1\n")
	}
	g.expect(text, "-- words none none", want.String())
}

func fieldsEndAtSeparators(g guest) {
	text, want := randomLines(",", "ab\" \x00\xac"), new(strings.Builder)
	for line := range strings.Lines(text) {
		for i, field := range strings.Split(strings.TrimSuffix(line, "\n"), ",") {
			fmt.Fprintf(want, "%s\t%d\n", field, i)
		}
	}
	g.expect(text, "-- fields none none", want.String())
}

func keysAndValuesMayBeEmpty(g guest) {
	const text = "\n,\n,v\nk\nk,\nk,v\n"
	g.expect(text, "-- pairs none none", "\n\t\n\tv\nk\nk\t\nk\tv\n")
	g.expect(text, "-- pairs none list", "\t\n\t\n\tv\n\t-3\nk\t\nk\t\nk\tv\nk\t-3\n")
}

func aRecordMayBeLargerThanABatch(g guest) {
	key, value := strings.Repeat("key", 200_000), strings.Repeat("value", 600_000)
	g.expect("a,1\n"+key+","+value+"\n"+key+",2\nz,3\n", "--reducers 1 -- pairs none list",
		"a\t1\na\t-1\n"+key+"\t"+value+"\n"+key+"\t2\n"+key+"\t-2\nz\t3\nz\t-1\n")
}

func groupsSpanBatches(g guest) {
	const size = 40_000
	var text, listed string
	for _, key := range []string{"a", "ab", "c"} {
		text += repeat(size, func(i int) string { return fmt.Sprintf("%s,%s%d\n", key, key, i) })
		listed += repeat(size, func(i int) string { return fmt.Sprintf("%s\t%s%d\n", key, key, i) }) + fmt.Sprintf("%s\t%d\n", key, -size)
	}
	g.expect(text, "--reducers 1 -- pairs none list", listed)
	g.expect(text, "--reducers 1 -- pairs none first", "a\ta0\nab\tab0\nc\tc0\n")
	g.expect(text, "--reducers 1 -- pairs none keys", "a\nab\nc\n")
}

func integersHave64Bits(g guest) {
	numbers := []int64{0, 7, 8, 9, 10, -1, -10, 1 << 32, math.MaxInt64, math.MinInt64}
	text := repeat(len(numbers), func(i int) string { return fmt.Sprintf("%d,%d\n", i, numbers[i]) })
	g.expect(text+"x,+5\nx,-007\n", "-- pairs none total", strings.ReplaceAll(text, ",", "\t")+"x\t-2\n")
	for _, wrong := range []string{"", "-", "1.5", "9223372036854775808", "-9223372036854775809", "18446744073709551617"} {
		g.expectFailure("pear,"+wrong+"\n", "-- pairs none total", `reduce of key "pear"`, `"`+wrong+`" is not a`)
	}
}

func combinersRunBeforeTheReducer(g guest) {
	const text = "a b a\nb a\n"
	g.expect(text, "-- words total list", "a\t3\na\t-1\nb\t2\nb\t-1\n")
	g.expect(text, "-- words sum list", "a\t3\na\t-1\nb\t2\nb\t-1\n")
	g.expect(text, "-- words none sum", "a\t3\nb\t2\n")
	g.expect("k,9\nk,100\nk,20\n", "-- pairs none top:2", "k\t100\nk\t20\n")
}

func countersAndTheAfterMapHook(g guest) {
	result := g.expect(strings.Repeat("four\n", 100), "--split-size 100 -- tally none sum", "lines\t100\n")
	for _, counter := range []string{`bytes\W+400\b`, `debt\W+-200\b`} {
		if !regexp.MustCompile(counter).MatchString(result.Stderr) {
			g.Errorf("no counter matches %s in:\n%s", counter, result.Stderr)
		}
	}
	if got := motleytest.Run(g.T, g.dir, "run", g.module, "--tasks", "3", "--", "after", "none", "count").Stdout; got != "lines\t3\n" {
		g.Errorf("three tasks with no input gave %q", got)
	}
	g.expectFailure("a line\n", "-- after none none", "has input but no")
}

func errorsFailTheJob(g guest) {
	g.expectFailure("a bad line\n", "-- fail none none", `map of "a bad line": Refused`)
	g.expectFailure("pear,x\n", "-- pairs total list", `of key "pear"`)
	g.expectFailure("a\n", "-- echo none no-such-reducer", "no-such-reducer")
}

func printingLeavesRecordsAlone(g guest) {
	if g.language == "rust" || g.language == "zig" { // their standard output cannot be redirected
		g.expectFailure("a\nb\n", "-- print none none", "must not print to standard output")
		return
	}
	if result := g.expect("a\nb\n", "-- print none none", "a\nb\n"); strings.Count(result.Stderr, "chatter") != 2 {
		g.Errorf("what the job printed is not in:\n%s", result.Stderr)
	}
}

func propertiesSetTheOrder(g guest) {
	const text = "9\n100\n3\n20\n"
	g.expect(text, "-- echo none keys", "100\n20\n3\n9\n")
	g.expect(text, "-- echo none keys numeric", "3\n9\n20\n100\n")
	g.expect(text, "-- echo none keys reverse", "9\n3\n20\n100\n")
	g.expect(text, "-- echo none keys numeric reverse", "100\n20\n9\n3\n")
	g.expect("k,b\nk,a\n", "-- pairs none first", "k\tb\n")
	g.expect("k,b\nk,a\n", "-- pairs none first sort-values", "k\ta\n")
}

func propertiesSetThePartitions(g guest) {
	g.expect(repeat(500, func(i int) string { return fmt.Sprintf("%03d\n", i*7%500) }), "--reducers 4 -- echo none keys sorted",
		repeat(500, func(i int) string { return fmt.Sprintf("%03d\n", i) }))

	text := repeat(500, func(i int) string { return fmt.Sprintf("user\t%03d\n", i) })
	g.expect(text, "--reducers 4 -o parts -- echo none keys partition-fields", "")
	paths, _ := filepath.Glob(filepath.Join(g.dir, "parts", "part-*"))
	if len(paths) != 4 || !slices.ContainsFunc(paths, func(path string) bool {
		part, err := os.ReadFile(path)
		return err == nil && string(part) == text
	}) {
		g.Errorf("keys with one first field are not all in one of %v", paths)
	}
}

func rowsHaveFieldsByName(g guest) {
	const csv = "content,other,name\n\"one, \"\"two\"\"\",x,first\n,x,\n"
	g.expect(csv, "-- rows none none csv", "one, \"two\"\tfirst\n\t\n")
	g.expect(`{"name": "né", "content": "\u0041"}`+"\n", "-- rows none none jsonl", "A\tné\n")
	g.expect("\x00\xff", "-- rows none none whole", "\x00\xff\tinput\n")
	g.expect("name\tcontent\n"+repeat(50_000, func(i int) string { return fmt.Sprintf("n%d\tc%[1]d\n", i) }),
		"--format tsv -- rows none none csv", repeat(50_000, func(i int) string { return fmt.Sprintf("c%d\tn%[1]d\n", i) }))
	g.expectFailure(csv, "-- undeclared none none csv", "colour")
}

// A leak of one allocation for each record would pass the limit.
func memoryDoesNotGrowWithRecords(g guest) {
	g.expect(strings.Repeat("k,11\n", 2e6), "--memory 24MiB --split-size 1GB -- pairs none total", "k\t22000000\n")
}

func aJobIsNotAFilter(g guest) {
	result := motleytest.Try(g.T, g.dir, "run", "--tasks", "1", "--map", g.module, "--", "echo", "none", "none")
	if result.Status != 1 || !strings.Contains(result.Stderr, "not a plain filter") {
		g.Errorf("got %+v", result)
	}
}
