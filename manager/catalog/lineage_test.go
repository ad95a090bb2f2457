package catalog

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/motley/motley/internal/api"
)

func TestManyOutputsAreSummedByFolder(t *testing.T) {
	b := newStore(t)
	c := must(open(t, b, filepath.Join(t.TempDir(), "db")))
	defer c.Close()
	for key, want := range map[string][]api.Use{
		"few": {{Path: "/a/", Files: 6, Bytes: 12}},
		"one": {{Path: "/a/", Files: 1500, Bytes: 3000}},
		"two": {{Path: "/a/", Files: 1500, Bytes: 3000}, {Path: "/ab/", Files: 10, Bytes: 20}},
	} {
		got := must(Make(c, func(tx *Tx) (api.Lineage, error) {
			job := tx.AddJob(api.Job{Owner: "ann", State: api.Running}, key, Work{}, nil)
			for _, folder := range want {
				for i := range folder.Files {
					tx.AddOutput(job, Use{Path: fmt.Sprint(folder.Path, i), Identity: fmt.Sprint(key, folder.Path, i), Size: 2})
				}
			}
			return tx.Lineage("ann", []string{key + "/a/3"}), nil
		}))
		if len(got.MadeBy) != 1 || !slices.Equal(got.MadeBy[0].Outputs, want) {
			t.Errorf("%s: got %+v", key, got)
		}
	}
}
