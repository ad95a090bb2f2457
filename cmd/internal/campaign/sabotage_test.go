package campaign

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/sdk/client"
)

// Changes behind the clients' backs stand in for a cluster that loses or alters data.
func TestTheCheckersCanFail(t *testing.T) {
	c, ctx := start(t, buildMotley(t), []string{rig.Manager}), t.Context()
	alter := func(path string) {
		must(c.PutStream(ctx, strings.NewReader("altered\n"), path, client.PutOptions{Overwrite: true, SpoolDir: t.TempDir()}))
	}
	names, files, jobs := c.names(), c.files(), c.jobs()
	alter(inputPath)
	for _, step := range append(files.steps, names.steps[0], jobs.steps[0]) {
		step(ctx)
	}
	alter("/names/0/0")
	alter(filesPath + "/0/1")
	must(0, c.Remove(ctx, client.Removal{Path: filesPath + "/1/1"}))
	names.audit(ctx)
	files.audit(ctx)
	c.count(failed+"put", fileClients)
	c.expectProgress()

	found := fmt.Sprint(errors.Join(c.problems...))
	for _, want := range []string{
		"/outputs/1 is wrong", "/names/0 is Illegal", "/0/1 has other bytes", "/1/1 was acknowledged, and has gone", "4 of 8 put operations",
	} {
		if !strings.Contains(found, want) {
			t.Errorf("%q is not among the problems:\n%s", want, found)
		}
	}
}
