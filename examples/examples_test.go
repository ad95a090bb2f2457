// Package examples_test checks each example against a plain computation of its result.
package examples_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/motley/motley/internal/motleytest"
)

func TestMain(m *testing.M) { motleytest.Main(m) }

// run runs an example in a folder that holds files, with several maps and one part.
func run(t *testing.T, example string, files motleytest.Files, flags string) string {
	t.Helper()
	args := append([]string{"run", motleytest.Build(t, example), "--split-size=100KB", "--reducers=1"}, strings.Fields(flags)...)
	return motleytest.Run(t, motleytest.Folder(t, files), args...).Stdout
}

// table prints a line for each key, in order.
func table[V any](rows map[string]V) string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		fmt.Fprintf(&text, "%s\t%v\n", key, rows[key])
	}
	return text.String()
}

func joinEach(lists map[string][]string, separator string) map[string]string {
	joined := map[string]string{}
	for key, list := range lists {
		joined[key] = strings.Join(list, separator)
	}
	return joined
}

// prose has words of many lengths and frequencies, and uneven white space.
func prose(seed uint64, lines int) string {
	r := rand.New(rand.NewPCG(seed, 0))
	var text strings.Builder
	for range lines {
		for range r.IntN(20) {
			rank := int(math.Exp(r.Float64() * 7))
			text.WriteString(strings.Repeat("é", rank%12) + strconv.FormatInt(int64(rank), 36))
			text.WriteString([]string{" ", " ", " ", "\t", " \f "}[r.IntN(5)])
		}
		text.WriteString("end\n")
	}
	return text.String()
}

func countWords(text string) map[string]int {
	counts := map[string]int{}
	for word := range strings.FieldsSeq(text) {
		counts[word]++
	}
	return counts
}

// book has a word that is longer than any buffer, and no last line end.
var book = prose(1, 5000) + strings.Repeat("long", 100_000) + " last"

func TestWordCount(t *testing.T) {
	for _, example := range []string{"wordcount", "wordcount-rust", "wordcount-c", "wordcount-zig", "wordcount-assemblyscript"} {
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			motleytest.CompareLines(t, run(t, example, motleytest.Files{"book": book}, "-i book"), table(countWords(book)))
		})
	}
}

func TestStreamingWordCount(t *testing.T) {
	for example, compile := range map[string]string{"streaming-c": "cc -O2 main.c", "streaming-rust": "rustc --edition 2021 -O main.rs"} {
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			mapper, reducer := motleytest.Build(t, example+"/map"), motleytest.Build(t, example+"/reduce")
			dir, want := motleytest.Folder(t, motleytest.Files{"book": book}), table(countWords(book))
			args := []string{"run", "-i", "book", "--split-size=100KB", "--map", mapper, "--reduce", reducer}
			motleytest.CompareLines(t, motleytest.Run(t, dir, args...).Stdout, want)
			motleytest.CompareLines(t, motleytest.Run(t, dir, append(args, "--combine", reducer)...).Stdout, want)

			shell(t, mapper, compile+` -o "$1"`, filepath.Join(dir, "map"))
			shell(t, reducer, compile+` -o "$1"`, filepath.Join(dir, "reduce"))
			motleytest.CompareLines(t, shell(t, dir, "./map <book | LC_ALL=C sort | ./reduce"), want)
		})
	}
}

func shell(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-c", script, "sh"}, args...)...)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return string(output)
}

func TestSequenceCount(t *testing.T) {
	t.Parallel()
	counts := map[string]int{}
	for line := range strings.Lines(book) {
		for words := strings.Fields(line); len(words) >= 3; words = words[1:] {
			counts[strings.Join(words[:3], " ")]++
		}
	}
	motleytest.CompareLines(t, run(t, "sequence-count", motleytest.Files{"book": book}, "-i book"), table(counts))
}

func library() motleytest.Files {
	files := motleytest.Files{}
	for i := range 12 {
		files[fmt.Sprintf("books/volume %d", i)] = prose(uint64(i), 40*i)
	}
	return files
}

func TestInvertedIndex(t *testing.T) {
	t.Parallel()
	files, index := library(), map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		for word := range countWords(files[name]) {
			index[word] = append(index[word], name)
		}
	}
	motleytest.CompareLines(t, run(t, "inverted-index", files, "-i books"), table(joinEach(index, "\t")))
}

func TestRankedInvertedIndex(t *testing.T) {
	t.Parallel()
	type posting struct {
		word, file string
		count      int
	}
	var postings []posting
	files, index := library(), map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		for word, count := range countWords(files[name]) {
			postings = append(postings, posting{word, name, count})
		}
	}
	slices.SortStableFunc(postings, func(a, b posting) int { return b.count - a.count })
	for _, p := range postings {
		index[p.word] = append(index[p.word], fmt.Sprint(p.count, " ", p.file))
	}
	motleytest.CompareLines(t, run(t, "ranked-inverted-index", files, "-i books"), table(joinEach(index, "\t")))
}

func TestAdjacencyList(t *testing.T) {
	t.Parallel()
	r, neighbours := rand.New(rand.NewPCG(1, 0)), map[string][]string{}
	var edges strings.Builder
	for range 40_000 {
		from, to := strconv.Itoa(r.IntN(3000)), strconv.Itoa(r.IntN(5000))
		fmt.Fprintln(&edges, from, to)
		neighbours[from] = append(neighbours[from], ">"+to)
		neighbours[to] = append(neighbours[to], "<"+from)
	}
	for _, list := range neighbours {
		slices.Sort(list)
	}
	got := run(t, "adjacency-list", motleytest.Files{"edges": edges.String()}, "-i edges")
	motleytest.CompareLines(t, got, table(joinEach(neighbours, " ")))
}

func TestHistograms(t *testing.T) {
	r, movies, ratings := rand.New(rand.NewPCG(1, 0)), map[string]int{}, map[string]int{}
	var text strings.Builder
	for movie := range 8000 {
		reviews, total := make([]string, 1+r.IntN(9)), 0.0
		for i := range reviews {
			stars := 1 + r.IntN(5)
			reviews[i], total = fmt.Sprintf("%d_%d", r.IntN(1e6), stars), total+float64(stars)
			ratings[strconv.Itoa(stars)]++
		}
		movies[fmt.Sprintf("%.1f", math.Floor(2*total/float64(len(reviews)))/2)]++
		fmt.Fprintf(&text, "%d:%s\n", movie, strings.Join(reviews, ","))
	}
	for example, want := range map[string]map[string]int{"histogram-movies": movies, "histogram-ratings": ratings} {
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			motleytest.CompareLines(t, run(t, example, motleytest.Files{"movies": text.String()}, "-i movies"), table(want))
		})
	}
}

func TestKMeans(t *testing.T) {
	t.Parallel()
	// Quarters add up exactly in any order, so the means can be compared as text.
	r := rand.New(rand.NewPCG(1, 0))
	centres := map[string]complex128{"a": 0.1 + 3i, "b": 60.7 - 20.3i, "c": -40.9 + 70.1i, "far": 1e6}
	sums, counts, files := map[string]complex128{}, map[string]float64{}, motleytest.Files{}
	var points strings.Builder
	for range 30_000 {
		point, nearest, least := complex(float64(r.IntN(800)-400)/4, float64(r.IntN(800)-400)/4), "", math.Inf(1)
		fmt.Fprintln(&points, real(point), imag(point))
		for name, centre := range centres {
			if distance := math.Hypot(real(point-centre), imag(point-centre)); distance < least {
				nearest, least = name, distance
			}
		}
		sums[nearest] += point
		counts[nearest]++
	}
	want := map[string]string{}
	for name, centre := range centres {
		files["centres.txt"] += fmt.Sprintf("%s\t%g %g\n", name, real(centre), imag(centre))
		if n := counts[name]; n > 0 {
			want[name] = fmt.Sprint(real(sums[name])/n, imag(sums[name])/n)
		}
	}
	files["points"] = points.String()
	motleytest.CompareLines(t, run(t, "kmeans", files, "-i points --file centres.txt"), table(want))
}

func TestMonteCarlo(t *testing.T) {
	t.Parallel()
	estimate := func(flags string) (pi float64) {
		output := run(t, "monte-carlo", nil, flags)
		if _, err := fmt.Sscanf(output, "pi\t%g\n", &pi); err != nil {
			t.Fatalf("got %q: %v", output, err)
		}
		return pi
	}
	const points = 16e6
	deviation := math.Sqrt(math.Pi * (4 - math.Pi) / points)
	pi := estimate("--tasks 16 --seed 1")
	if math.Abs(pi-math.Pi) > 5*deviation {
		t.Errorf("got %v, which is more than five deviations from pi", pi)
	}
	if pi == estimate("--tasks 1 --seed 1") {
		t.Error("every task threw the same points")
	}
}
