package examples_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/motley/motley/internal/motleytest"
)

// runFlow runs an example in dir, and returns its stdout.
func runFlow(t *testing.T, dir, example string, parameters ...string) string {
	t.Helper()
	path, err := filepath.Abs(example)
	if err != nil {
		t.Fatal(err)
	}
	args := []string{"flow", "run", path}
	for _, p := range parameters {
		args = append(args, "-p", p)
	}
	return motleytest.Run(t, dir, args...).Stdout
}

// compareNumbers checks lines whose last field is a number, in any order.
func compareNumbers(t *testing.T, got string, want map[string]float64) {
	t.Helper()
	for line := range strings.Lines(got) {
		tab := strings.LastIndexByte(line, '\t')
		x, err := strconv.ParseFloat(strings.TrimSpace(line[tab+1:]), 64)
		if wanted, ok := want[line[:tab]]; !ok || err != nil || math.Abs(x-wanted) > 1e-6 {
			t.Fatalf("got %q, want %v", line, wanted)
		}
		delete(want, line[:tab])
	}
	if len(want) > 0 {
		t.Errorf("%d lines are missing", len(want))
	}
}

func TestTFIDF(t *testing.T) {
	t.Parallel()
	const documents = 200
	r, text := rand.New(rand.NewPCG(1, 0)), ""
	counts, frequencies := map[[2]string]float64{}, map[string]float64{}
	for d := range documents {
		name := fmt.Sprint("document ", d)
		text += name + "\t"
		for range r.IntN(80) {
			word := fmt.Sprint("w", r.IntN(1+r.IntN(1+r.IntN(300))))
			if counts[[2]string{word, name}]++; counts[[2]string{word, name}] == 1 {
				frequencies[word]++
			}
			text += word + " "
		}
		text += "\n"
	}
	want := map[string]float64{}
	for pair, n := range counts {
		want[pair[0]+"\t"+pair[1]] = n * math.Log(documents/frequencies[pair[0]])
	}
	compareNumbers(t, runFlow(t, motleytest.Folder(t, motleytest.Files{"in": text}), "tfidf", "documents=in"), want)
}

func TestPageRank(t *testing.T) {
	t.Parallel()
	r, text := rand.New(rand.NewPCG(2, 0)), "# a comment\r\n\r\n"
	links, ranks := map[string][]string{}, map[string]float64{}
	for range 3000 {
		from, to := fmt.Sprint(r.IntN(400)), fmt.Sprint(r.IntN(1+r.IntN(500)))
		links[from], ranks[from], ranks[to], text = append(links[from], to), 1, 1, text+from+"\t"+to+"\r\n"
	}
	for range 10 {
		next := map[string]float64{}
		for page, rank := range ranks {
			next[page] += 0.15
			for _, target := range links[page] {
				next[target] += 0.85 * rank / float64(len(links[page]))
			}
		}
		ranks = next
	}
	compareNumbers(t, runFlow(t, motleytest.Folder(t, motleytest.Files{"in": text}), "pagerank", "edges=in"), ranks)
}

func TestKMeansToConvergence(t *testing.T) {
	t.Parallel()
	const k = 4
	r, text := rand.New(rand.NewPCG(3, 0)), "y,x\n"
	points := make([]complex128, 1500)
	for i := range points {
		points[i] = complex(float64(r.IntN(2))*5+r.NormFloat64(), float64(r.IntN(2))*5+r.NormFloat64())
		text += fmt.Sprintf("%v,%v\n", imag(points[i]), real(points[i]))
	}
	centres, rounds := [k]complex128(points), 0
	for last := ([k]complex128{}); centres != last; rounds++ {
		var sums, sizes [k]complex128
		for _, p := range points {
			nearest := 0
			for i, c := range centres {
				if cmplx.Abs(p-c) < cmplx.Abs(p-centres[nearest]) {
					nearest = i
				}
			}
			sums[nearest], sizes[nearest] = sums[nearest]+p, sizes[nearest]+1
		}
		last = centres
		for i := range centres {
			centres[i] = sums[i] / sizes[i]
		}
	}
	got := runFlow(t, motleytest.Folder(t, motleytest.Files{"in.csv": text}), "kmeans-loop", "points=in.csv", fmt.Sprint("k=", k))
	for line := range strings.Lines(got) {
		var cluster int
		var x, y float64
		if _, err := fmt.Sscan(line, &cluster, &x, &y); err != nil || cmplx.Abs(complex(x, y)-centres[cluster-1]) > 1e-9 {
			t.Errorf("got %q, want one of %v", line, centres)
		}
	}
	if strings.Count(got, "\n") != k || rounds < 3 {
		t.Errorf("got %q after %d rounds", got, rounds)
	}
}

func TestSweep(t *testing.T) {
	t.Parallel()
	// The last value is the best forecast of a ramp. Of values that alternate, two are.
	dir := motleytest.Folder(t, motleytest.Files{"in/ramp": "1\n2\n3\n4\n5\n", "in/zigzag": "0\n4\n0\n4\n0\n"})
	runFlow(t, dir, "sweep", "signals=in", "output=out")
	got := motleytest.Shell(t, dir, "cd out; cut -f1-3 part-*; cut -f4 part-* | xargs cat")
	motleytest.CompareLines(t, got, "in/ramp\t1\t1\nin/zigzag\t2\t7\n1\n2\n3\n4\n0\n2\n2\n2\n")
}

func TestSQLJoin(t *testing.T) {
	t.Parallel()
	// Enough for several partitions.
	const customers, orders, countries = 20_000, 250_000, 7
	var customersCSV, ordersCSV strings.Builder
	customersCSV.WriteString("country,customer\n")
	for c := range customers {
		fmt.Fprintf(&customersCSV, "land %d,%d\n", c%countries, c)
	}
	ordersCSV.WriteString("customer,cents\n")
	r := rand.New(rand.NewPCG(4, 0))
	var counts, cents [countries]int
	for range orders {
		c, amount := r.IntN(customers+100), r.IntN(10_000)
		if fmt.Fprintf(&ordersCSV, "%d,%d\n", c, amount); c < customers && amount >= 500 {
			counts[c%countries], cents[c%countries] = counts[c%countries]+1, cents[c%countries]+amount
		}
	}
	want := map[string]float64{}
	for c := range countries {
		want[fmt.Sprintf("land %d\t%d", c, counts[c])] = float64(cents[c])
	}
	dir := motleytest.Folder(t, motleytest.Files{"c.csv": customersCSV.String(), "o.csv": ordersCSV.String()})
	compareNumbers(t, runFlow(t, dir, "sql-join", "customers=c.csv", "orders=o.csv", "least=500"), want)
}

func TestFlowsRunOnTheirOwnData(t *testing.T) {
	t.Parallel()
	for _, example := range []string{"tfidf", "pagerank", "kmeans-loop", "sql-join"} {
		if runFlow(t, t.TempDir(), example) == "" {
			t.Errorf("%s gives nothing", example)
		}
	}
}
