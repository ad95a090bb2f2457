package main

import (
	"archive/zip"
	"errors"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/sdk/client"
)

// Each archive in testdata/released holds a cluster's folders as some release left them when
// it was killed. None may ever change. A release that changes a stored format adds its own:
//
//	go test ./cmd/motley -run TestRecordARelease -release /path/to/motley -as catalog-N
var (
	releaseBinary = flag.String("release", "", "the motley whose stored formats to record")
	releaseName   = flag.String("as", "", "the name of the archive to write")
)

var (
	releasedText  = strings.Repeat("to be or not to be\n", 100)
	releasedBytes = []byte(strings.Repeat(string(randomBytes(1009)), 1100)) // which is coded, but packs small
)

func TestRecordARelease(t *testing.T) {
	if *releaseBinary == "" {
		t.Skip("needs -release and -as")
	}
	c := startCluster(t, *releaseBinary, "--trash", "876000h")
	c.check(c.Join(t.Context(), letters("abc")))
	c.put("/text", "", []byte(releasedText))
	c.put("/coded", "rs-2-1", releasedBytes)
	c.put("/removed", "", []byte("in the trash"))
	c.run("fs rm /removed")
	c.run("pool set night --weight 3")
	c.write("ann.token", c.run("token create --role user --name ann --ttl 870000h"))
	c.run("run --map words --reduce count -i dfs:/text -o dfs:/counts")
	if key, err := c.try("manager key --data manager"); err == nil && strings.HasPrefix(key, "motleykey") { // a release with backups
		c.write("key", key)
		c.run("backup saved.backup")
	}
	for _, name := range letters("abc") {
		c.run("node pause " + name)
	}
	c.detach("--sorted -i dfs:/counts -o dfs:/unfinished")
	c.Close()
	for _, pattern := range []string{"local", "*.log", "*/scratch", "*/compiled", "*/*-shm"} {
		for _, path := range must(filepath.Glob(c.path(pattern))) {
			c.check(os.RemoveAll(path))
		}
	}
	file := must(os.OpenFile(filepath.Join("testdata", "released", *releaseName+".zip"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644))
	archive := zip.NewWriter(file)
	c.check(fs.WalkDir(os.DirFS(c.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			_, err = must(archive.Create(name)).Write(must(os.ReadFile(c.path(name))))
		}
		return err
	}))
	c.check(errors.Join(archive.Close(), file.Close()))
}

func TestEveryReleasesDataOpensWhole(t *testing.T) {
	t.Parallel()
	for _, path := range must(filepath.Glob("testdata/released/*.zip")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, dir := must(zip.OpenReader(path)), t.TempDir()
			must(0, errors.Join(os.CopyFS(dir, archive), archive.Close(), os.Remove(filepath.Join(dir, rig.Manager, "admin.token"))))
			c := startClusterIn(t, dir, must(exec.LookPath("motley")), "--history", "876000h")
			c.expectReleased()
			if version := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), "catalog-"), ".zip"); version != latestRelease(t) {
				must(os.Stat(c.path(rig.Manager, "catalog.db.version-"+version)))
			}
			for _, backup := range must(filepath.Glob(c.path("*.backup"))) {
				c.loseManager()
				c.run("manager restore --data manager --key key " + backup)
				c.check(c.StartRestored(t.Context()))
				c.await("ready", "abc")
				c.expect("/coded", releasedBytes)
			}
		})
	}
}

// latestRelease is the present catalog's version, which must have an archive.
func latestRelease(t *testing.T) string {
	version := strconv.Itoa(len(must(filepath.Glob("../../manager/catalog/schema/*.sql"))))
	if _, err := os.Stat("testdata/released/catalog-" + version + ".zip"); err != nil {
		t.Error(err)
	}
	return version
}

func (c testCluster) expectReleased() {
	token := strings.TrimSpace(c.run("token create --role agent")) // for the address, which may be new
	for _, name := range letters("abc") {
		c.check(c.Launch(name, "agent", "--join", token))
	}
	c.await("paused", "abc")
	c.run("node resume a b c")
	c.expect("/text", []byte(releasedText))
	c.Kill("c") // so that parity is read
	c.expect("/coded", releasedBytes)
	c.check(c.Restart(c.t.Context(), "c"))
	c.run("fs restore /removed")
	c.expect("/removed", []byte("in the trash"))
	c.run("job wait 2")
	for _, output := range []string{"/counts", "/unfinished"} {
		if got := c.run("fs cat " + output); got != "be\t200\nnot\t100\nor\t100\nto\t200\n" {
			c.t.Errorf("%s has %q", output, got)
		}
	}
	ann := must(client.New(string(must(os.ReadFile(c.path("ann.token"))))))
	ann.Learn(c.Addresses()...)
	if pools := must(ann.Pools(c.t.Context())); !slices.ContainsFunc(pools, func(p client.Pool) bool { return p.Name == "night" && p.Weight == 3 }) {
		c.t.Errorf("the pools are %+v", pools)
	}
	c.awaitHealth(true)
}
