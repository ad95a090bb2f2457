package examples_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/motley/motley/internal/motleytest"
)

// hadoopVariable names the folder that has Hadoop's client and streaming jars.
const hadoopVariable = "MOTLEY_TEST_HADOOP"

// The same command lines run the same C programs natively under Hadoop, and as wasm
// under Motley. Every part must have the same bytes.
func TestStreamingAgainstHadoop(t *testing.T) {
	t.Parallel()
	jars := os.Getenv(hadoopVariable)
	if jars == "" {
		t.Skip(hadoopVariable + " is not set")
	}
	r := rand.New(rand.NewPCG(1, 1))
	var addresses, numbers, sums strings.Builder
	for i := range 500 {
		fmt.Fprintf(&addresses, "%d.é%d.%d.%d%s\n", r.IntN(12), r.IntN(4), r.IntN(300)-50, i, []string{"", ".more.fields"}[r.IntN(2)])
		fmt.Fprintf(&numbers, "%d.5%s\n", i*37%500-200, []string{"", "\t", "\ta\tb"}[r.IntN(3)])
		for function := range strings.FieldsSeq("LongValueSum LongValueMax LongValueMin DoubleValueSum StringValueMax StringValueMin UniqValueCount ValueHistogram") {
			fmt.Fprintf(&sums, "%s:k%d\t%d\n", function, r.IntN(5), r.IntN(30)*100_000)
		}
	}
	dir := motleytest.Folder(t, motleytest.Files{
		"text/a": prose(1, 2000), "text/b": prose(2, 100), "addresses": addresses.String(), "numbers": numbers.String(), "sums": sums.String(),
		"small/a": "x\ny\n", "small/b": "z\r\n",
	})
	for name, source := range map[string]string{"map": "streaming-c/map", "reduce": "streaming-c/reduce", "tool": "testdata/streaming-tool"} {
		motleytest.Shell(t, dir, fmt.Sprintf("cc -O1 -o %s '%s/main.c'; cp '%s' %[1]s.wasm", name, motleytest.Build(t, source), motleytest.Module(t, source)))
	}
	const lib = "org.apache.hadoop.mapred.lib."
	const byFields = "-D mapreduce.job.output.key.comparator.class=" + lib + "KeyFieldBasedComparator "
	for i, line := range []string{
		"-input text -mapper ./map -combiner ./reduce -reducer ./reduce -numReduceTasks 3",
		"-input numbers -mapper ./tool -reducer './tool show'",
		"-input numbers -mapper ./tool -reducer NONE",
		"-D my.setting=7 -input small -mapper './tool variables' -cmdenv MINE=8",
		byFields + "-D mapred.text.key.comparator.options=-nr -input numbers -mapper /bin/cat -reducer ./tool",
		byFields + "-D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=4 -D mapreduce.map.output.key.field.separator=. " +
			"-D mapreduce.partition.keypartitioner.options=-k1,2 -D 'mapreduce.partition.keycomparator.options=-k2.3,2.3r -k3,3nr -k4,4' -D mapreduce.job.reduces=4 " +
			"-input addresses -mapper ./tool -partitioner " + lib + "KeyFieldBasedPartitioner",
		"-D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=4 -D stream.reduce.input.field.separator=: " +
			"-D stream.reduce.output.field.separator=. -D stream.num.reduce.output.key.fields=2 -D mapreduce.output.textoutputformat.separator== " +
			"-input addresses -mapper ./tool -reducer ./tool",
		"-input sums -mapper ./tool -reducer aggregate -numReduceTasks 2",
	} {
		const show = "for part in out/part-*; do echo $part; cat $part; done; rm -r out"
		want := motleytest.Shell(t, dir, fmt.Sprintf("java -XX:TieredStopAtLevel=1 -cp '%s' org.apache.hadoop.streaming.HadoopStreaming -D hadoop.tmp.dir=$PWD/tmp %s -output out >&2; %s", filepath.Join(jars, "*"), line, show))
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			motleytest.CompareLines(t, motleytest.Shell(t, dir, fmt.Sprintf("motley streaming %s -output out; %s", line, show)), want)
		})
	}
}
