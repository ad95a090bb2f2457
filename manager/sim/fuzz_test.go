package sim

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzATraceIsTheSameWithAnyLineEnds(f *testing.F) {
	f.Add("job0\t49\t49\t740773\t2339561\t627471\n# a note\n\njob1\t10\t52\t0\t0\t1e9\n")
	f.Add("\ufeffname;submit;gap;input;shuffle;output\n\"a\";1;1;1;1;1;\nb;x;1;1;1;1")
	f.Fuzz(func(t *testing.T, trace string) {
		if strings.Contains(trace, "\r") || !utf8.ValidString(trace) {
			t.Skip("its line ends cannot be replaced")
		}
		read := func(lineEnd string) []Job {
			workload, err := ReadSWIM(strings.NewReader(strings.ReplaceAll(trace, "\n", lineEnd)))
			if err != nil {
				return nil
			}
			return workload(0)
		}
		jobs := read("\n")
		if !reflect.DeepEqual(read("\r\n"), jobs) || !reflect.DeepEqual(read("\r"), jobs) {
			t.Error("the line ends matter")
		}
		if len(jobs) > 0 && (jobs[0].Submit != 0 || !slices.IsSortedFunc(jobs, func(a, b Job) int { return cmp.Compare(a.Submit, b.Submit) })) {
			t.Errorf("the jobs are not in order from time 0: %+v", jobs)
		}
	})
}
