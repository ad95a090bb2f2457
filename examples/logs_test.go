package examples_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/motley/motley/internal/motleytest"
)

type request struct {
	user, path, query string
	time              time.Time
	status, size      int
}

func accessLog() (requests []request, text string) {
	r := rand.New(rand.NewPCG(1, 1))
	var log strings.Builder
	for i := range 6000 {
		q := request{
			user: fmt.Sprint("u", r.IntN(50)), path: fmt.Sprint("/p/", r.IntN(1+r.IntN(300))), query: []string{"", "?a=[1]"}[r.IntN(2)],
			time: time.Date(2026, 10, 30, 0, i, 0, 0, time.UTC), status: []int{200, 200, 404, 503}[r.IntN(4)], size: r.IntN(5000),
		}
		requests = append(requests, q)
		fmt.Fprintf(&log, "10.0.0.7 - %s [%s] \"GET %s%s HTTP/1.1\" %d %d \"-\" \"bot [x] 1\"\n", q.user, q.time.Format("02/Jan/2006:15:04:05 -0700"), q.path, q.query, q.status, q.size)
	}
	return requests, log.String()
}

func sortedLines(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }

func TestTheRecipesInTheDocs(t *testing.T) {
	t.Parallel()
	requests, log := accessLog()
	users := "City;Login;Plan\r\n"
	for i := range 40 {
		users += fmt.Sprintf("\"St; %d\";u%[1]d;plan %d\r\n", i, i%3)
	}
	hits, sizes := map[string]map[string]int{}, map[string][]int{}
	var top, means, joined strings.Builder
	for _, q := range requests {
		day := q.time.Format("02/Jan/2006")
		if hits[day] == nil {
			hits[day] = map[string]int{}
		}
		hits[day][q.path+q.query]++
		sizes[q.path] = append(sizes[q.path], q.size)
		if n, _ := strconv.Atoi(q.user[1:]); n < 40 {
			fmt.Fprintf(&joined, "%s\t%s%s\tplan %d\tSt; %d\n", q.user, q.path, q.query, n%3, n)
		}
	}
	for day, counts := range hits {
		urls := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
		for _, url := range urls[:100] {
			fmt.Fprintf(&top, "%s\t%s\t%d\n", day, url, counts[url])
		}
	}
	for path, all := range sizes {
		sum := 0
		for _, size := range all {
			sum += size
		}
		millionths := (2_000_000*sum + len(all)) / (2 * len(all))
		fmt.Fprintf(&means, "GET %s\t%s\n", path, strconv.FormatFloat(float64(millionths)/1e6, 'f', -1, 64))
	}

	page, err := os.ReadFile("../docs/recipes.md")
	recipes := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if err != nil || len(recipes) != 4 {
		t.Fatalf("found %d recipes: %v", len(recipes), err)
	}
	dir := motleytest.Folder(t, motleytest.Files{"logs/access.log": log, "users.csv": users})
	for i, want := range []string{top.String(), means.String(), joined.String()} {
		motleytest.CompareLines(t, sortedLines(motleytest.Shell(t, dir, recipes[i][1])), sortedLines(want))
	}
	byUser := map[string]int{}
	for _, q := range requests {
		byUser[q.user]++
	}
	var ranked strings.Builder
	for _, user := range slices.SortedFunc(maps.Keys(byUser), func(a, b string) int { return cmp.Or(byUser[b]-byUser[a], strings.Compare(a, b)) }) {
		fmt.Fprintf(&ranked, "%s\t%d\n", user, byUser[user])
	}
	motleytest.CompareLines(t, motleytest.Shell(t, dir, recipes[3][1]), ranked.String())
}

func TestAccessLog(t *testing.T) {
	t.Parallel()
	requests, log := accessLog()
	want := map[string]int{}
	for _, q := range requests {
		hour := q.time.Format("2006-01-02 15h")
		want[hour+"\trequests"]++
		want[hour+"\terrors"] += q.status / 500
		want[hour+"\tbytes"] += q.size
	}
	motleytest.CompareLines(t, run(t, "access-log", motleytest.Files{"log": log + "torn line\n"}, "-i log --skip-bad-records 1"), table(want))
}

func TestJoinAndGroupBy(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 1))
	var customers, orders strings.Builder
	counts, cents, joined := map[string]int{}, map[string]int{}, map[string]string{}
	for range 9000 {
		id, n := fmt.Sprint(r.IntN(600)), r.IntN(10_000)
		counts[id], cents[id] = counts[id]+1, cents[id]+n
		fmt.Fprintf(&orders, "{\"cents\": %d, \"customer\": %s}\n", n, id)
	}
	customers.WriteString("name,id\n")
	for i := 100; i < 700; i++ {
		id := fmt.Sprint(i)
		fmt.Fprintf(&customers, "\"Doe, %s\",%[1]s\n", id)
		joined[id] = fmt.Sprintf("Doe, %s\t%d\t%d", id, counts[id], cents[id])
	}
	files := motleytest.Files{"customers.csv": customers.String(), "orders.jsonl": orders.String()}
	motleytest.CompareLines(t, run(t, "join", files, "--tag customer -i customers.csv --columns id,name --tag order -i orders.jsonl --columns customer,cents"), table(joined))
	motleytest.CompareLines(t, run(t, "group-by", files, "-i orders.jsonl -- customer"), table(counts))
	motleytest.CompareLines(t, run(t, "group-by", files, "-i orders.jsonl -- customer cents"), table(cents))
}
