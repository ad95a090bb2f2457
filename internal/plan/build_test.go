package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/input"
)

type plainText struct{ input.Local }

func (plainText) Head(input.File) ([]byte, error) { return []byte("text"), nil }

func TestShapes(t *testing.T) {
	gigabyte := []input.File{{Name: "f", Size: 1e9}}
	filter, sum := Program{Module: Module{Name: "filter"}}, Program{Builtin: builtin.Sum}
	for want, r := range map[string]Request{
		"map:16":                   {Files: gigabyte, Map: filter},
		"map:16 reduce:30":         {Files: gigabyte, Reduce: sum},
		"map:16 reduce:1":          {Files: gigabyte, Reduce: filter, Sorted: true},
		"sample:1 map:10 reduce:3": {Files: gigabyte, Sorted: true, Reducers: 3, SplitSize: 1e8},
		"map:1 reduce:30":          {Files: []input.File{{Name: "f.gz", Size: 25e7}}, Reduce: sum},
		"map:1 reduce:1":           {Reduce: sum},
		"map:7":                    {Tasks: 7, Map: filter},

		"the job has a combiner but no reducer":                                {Combine: sum},
		"a split size of 10 bytes makes more than the limit of 1000000 splits": {Files: gigabyte, SplitSize: 10},
	} {
		job, err := Build(r, plainText{})
		var got []string
		for _, s := range job.Stages {
			got = append(got, fmt.Sprintf("%s:%d", s.Work.Kind, s.Tasks))
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnotherReducerDropsTheJobsCombiner(t *testing.T) {
	r := Request{Reduce: Program{Builtin: builtin.Count}}
	if err := r.UseSDKJob(Module{Name: "job"}, Description{Combine: "guest", Reduce: "guest"}); err != nil || !r.Combine.IsZero() || r.Reduce.IsGuest() {
		t.Errorf("got %+v, %v", r, err)
	}
}
