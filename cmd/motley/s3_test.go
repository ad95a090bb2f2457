package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/internal/sysproc"
)

const accessKey, secretKey, bucket = "tester", "a-secret-of-the-tests", "data"

// An s3Server is SeaweedFS, behind a proxy that can watch and spoil requests.
type s3Server struct {
	workspace
	direct *minio.Core
	url    string

	mu       sync.Mutex
	requests []*http.Request
	spoil    func(http.ResponseWriter, *http.Request) (answered bool)
}

func freePorts(t *testing.T, n int) (ports []int) {
	t.Helper()
	for range n {
		l := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
		defer l.Close()
		ports = append(ports, l.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

func startS3(t *testing.T) *s3Server {
	t.Helper()
	weed := os.Getenv("MOTLEY_TEST_WEED")
	if weed == "" {
		t.Skip("MOTLEY_TEST_WEED does not name SeaweedFS's program")
	}
	s := &s3Server{workspace: newWorkspace(t)}
	s.write("s3.json", fmt.Sprintf(`{"identities": [{"name": "t", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin"]}]}`, accessKey, secretKey))
	args := []string{
		"server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=" + s.dir, "-s3.config=" + s.path("s3.json"), "-volume.max=50", "-master.volumeSizeLimitMB=64", "-volume.minFreeSpace=0",
		"-master.telemetry=false", "-s3.port.iceberg=0",
	}
	ports := freePorts(t, 8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
	}
	cmd := exec.CommandContext(t.Context(), weed, args...)
	cmd.Dir = s.dir
	exited := must(sysproc.Start(cmd))
	t.Cleanup(func() { t.Log("the S3 server ended:", <-exited) })

	address := fmt.Sprint("127.0.0.1:", ports[0])
	s.direct = must(minio.NewCore(address, &minio.Options{Creds: credentials.NewStaticV4(accessKey, secretKey, "")}))
	must(0, rig.Until(t.Context(), "the S3 server takes an object", func() bool {
		_ = s.direct.MakeBucket(t.Context(), bucket, minio.MakeBucketOptions{}) // it may be there
		return s.put("ready", "x") == nil
	}))
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	forward.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r)
		answered := s.spoil != nil && s.spoil(w, r)
		s.mu.Unlock()
		if r.Header["X-Forwarded-For"] = nil; !answered {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	s.url = proxy.URL
	return s
}

func (s *s3Server) put(key, text string) error {
	_, err := s.direct.Client.PutObject(s.Context(), bucket, key, strings.NewReader(text), int64(len(text)), minio.PutObjectOptions{})
	return err
}

func (s *s3Server) keys(prefix string) (keys []string) {
	for o := range s.direct.ListObjectsIter(s.Context(), bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if !strings.HasSuffix(o.Key, "/") {
			keys = append(keys, strings.TrimPrefix(must(o, o.Err).Key, prefix))
		}
	}
	return keys
}

// try runs a job, with spoil in force. It returns stdout, or else stderr and the error.
func (s *s3Server) try(args string, spoil func(http.ResponseWriter, *http.Request) bool, variables ...string) (string, error) {
	s.mu.Lock()
	s.requests, s.spoil = nil, spoil
	s.mu.Unlock()
	cmd := s.command(args)
	cmd.Env = slices.Concat(cmd.Environ(), []string{"AWS_ENDPOINT_URL=" + s.url, "AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey}, variables)
	out, err := cmd.Output()
	if err != nil {
		return cmd.Stderr.(*bytes.Buffer).String(), err
	}
	return string(out), nil
}

func (s *s3Server) expect(args, want string, variables ...string) {
	s.Helper()
	if got, err := s.try(args, nil, variables...); err != nil && (want == "" || !strings.Contains(got, want)) || err == nil && got != want {
		s.Errorf("motley run %s: got %.300q, %v; want %.300q", args, got, err, want)
	}
}

func (s *s3Server) seen(match func(*http.Request) bool) (places []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, r := range s.requests {
		if match(r) {
			places = append(places, i)
		}
	}
	return places
}

func TestS3(t *testing.T) {
	s := startS3(t)
	large := strings.Join(slices.Sorted(strings.Lines(numbers(400_000))), "")
	var puts errgroup.Group
	puts.SetLimit(8)
	for i := range 1010 { // more than a page
		puts.Go(func() error { return s.put(fmt.Sprintf("many/%d/a b+%%?.txt", i), "x\n") })
	}
	must(0, cmp.Or(puts.Wait(), s.put("many/_hidden", "y\n"), s.put("large", large), s.put("empty", "")))

	s.expect("--reduce count -i s3://data/many", "x\t1010\n")
	s.expect("--reduce count -i s3://data/many/10?/*.txt -i s3://data/empty", "x\t10\n")
	s.expect("--map identity -i s3://data/larg", "input s3://data/larg: no object matches")
	s.expect("--map identity -i s3://data/large", "signature", "AWS_SECRET_ACCESS_KEY=wrong")

	// Every third answer fails or breaks off.
	n := 0
	got, err := s.try("--map identity -i s3://data/large --split-size 500kB", func(w http.ResponseWriter, r *http.Request) bool {
		var first, last int
		_, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last)
		switch n++; {
		case n%6 == 0:
			w.WriteHeader(http.StatusServiceUnavailable)
		case n%6 == 3 && err == nil:
			w.Header().Set("Last-Modified", "Mon, 02 Jan 2006 15:04:05 GMT")
			w.Header().Set("Content-Length", strconv.Itoa(last-first+1))
			w.WriteHeader(http.StatusPartialContent)
			must(io.WriteString(w, large[first:(first+last)/2]))
		default:
			return false
		}
		return true
	})
	if ranged := s.seen(func(r *http.Request) bool { return r.Header.Get("Range") != "" }); got != large || len(ranged) < 10 {
		t.Errorf("after %d ranged reads, got %.200q, %v", len(ranged), got, err)
	}

	must(0, s.put("changing", "old\n"))
	got, _ = s.try("--map identity -i s3://data/changing", func(_ http.ResponseWriter, r *http.Request) bool {
		return r.Header.Get("Range") != "" && s.put("changing", "new\n") != nil
	})
	if !strings.Contains(got, "the object changed while the job was running") {
		t.Errorf("got %q", got)
	}

	writeGuests(s.dir, "filter", "world")
	s.expect("--map world.wasm -i s3://data/changing", "[] [MOTLEY_TASK=0 MOTLEY_TASKS=1]\n")
	testS3Output(s, large)

	c := startCluster(t, must(exec.LookPath("motley")))
	c.join("ab")
	s.expect("--sorted -i s3://data/large -o s3://data/clustered --compress zstd", "", "MOTLEY_TOKEN="+c.Token)
	s.expect("--map identity -i s3://data/clustered", large)
	must(0, filepath.WalkDir(c.Dir, func(path string, _ os.DirEntry, _ error) error {
		if text, _ := os.ReadFile(path); bytes.Contains(text, []byte(secretKey)) {
			t.Errorf("%s has the secret", path)
		}
		return nil
	}))
}

func testS3Output(s *s3Server, large string) {
	const job = "--sorted -i s3://data/large -o s3://data/out"
	s.expect(job+" --reducers 3", "")
	chunks := s.seen(func(r *http.Request) bool { return r.URL.Query().Has("partNumber") })
	completions := s.seen(func(r *http.Request) bool { return r.Method == http.MethodPost && r.URL.Query().Has("uploadId") })
	marks := s.seen(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "_SUCCESS") })
	if len(completions) != 3 || completions[0] < slices.Max(chunks) || marks[0] < slices.Max(completions) {
		s.Errorf("chunks were requests %v, completions %v and the mark %v", chunks, completions, marks)
	}
	s.expect(job, "already exists; --overwrite would replace it")
	s.expect("--sorted -i s3://data/large -o s3://data/many --overwrite", "holds no _SUCCESS")

	// A failed upload leaves the old output whole, and nothing else.
	if _, err := s.try(job+" --overwrite --reducers 5", func(w http.ResponseWriter, r *http.Request) bool {
		refuse := r.URL.Query().Has("partNumber") && strings.HasSuffix(r.URL.Path, "part-00004")
		if refuse {
			w.WriteHeader(http.StatusForbidden)
		}
		return refuse
	}); err == nil || len(must(s.direct.ListMultipartUploads(s.Context(), bucket, "", "", "", "", 100)).Uploads) > 0 {
		s.Errorf("got %v, or an upload was left", err)
	}
	s.expect("--map identity -i s3://data/out", large)

	s.expect("--sorted -i s3://data/changing -o s3://data/out/ --overwrite --reducers 2", "") // of which one is empty
	if keys := fmt.Sprint(s.keys("out/")); keys != "[_SUCCESS part-00000 part-00001]" {
		s.Errorf("the output has %s", keys)
	}
	s.expect("--map identity -i s3://data/out", "new\n")
}
