package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// streaming returns Motley and, if it is there, Hadoop, on the same command line. Hadoop
// gets the programs as native code.
func (b *bench) streaming(ctx context.Context, w workload) ([]contender, error) {
	var binary string
	for _, name := range []string{"map", "reduce"} {
		var err error
		folder, native := filepath.Join("examples", w.filters, name), filepath.Join(b.dir, name)
		if binary, _, err = b.build(ctx, folder); err != nil {
			return nil, err
		}
		compiler := []string{"cc", "-O3", "-march=native", "-o", native, filepath.Join(b.checkout, folder, "main.c")}
		if _, err := os.Stat(compiler[len(compiler)-1]); err != nil {
			compiler = []string{"rustc", "--edition=2021", "-Copt-level=3", "-Ctarget-cpu=native", "-o", native, filepath.Join(b.checkout, folder, "main.rs")}
		}
		if err := runQuietly(exec.CommandContext(ctx, compiler[0], compiler[1:]...)); err != nil {
			return nil, err
		}
	}
	enter := func(name string, command ...string) contender {
		return contender{name, func(ctx context.Context, input, output string) error {
			job := []string{"-input", input, "-output", output, "-mapper", "./map", "-combiner", "./reduce", "-reducer", "./reduce", "-numReduceTasks", fmt.Sprint(b.cpus)}
			cmd := exec.CommandContext(ctx, command[0], slices.Concat(command[1:], job)...)
			cmd.Dir = b.dir
			return runQuietly(cmd)
		}}
	}
	all := []contender{enter("Motley", binary, "streaming", "-jt", "local")}
	if b.hadoopJars == "" {
		return all, nil
	}
	hadoop := []string{"java", "-Xms" + sparkHeap, "-Xmx" + sparkHeap, "-XX:+UseParallelGC", "-cp", filepath.Join(b.hadoopJars, "*"), "org.apache.hadoop.streaming.HadoopStreaming"}
	// The sort buffer holds all of a map's output, so each map spills once.
	for _, setting := range []string{
		fmt.Sprint("mapreduce.local.map.tasks.maximum=", b.cpus), fmt.Sprint("mapreduce.local.reduce.tasks.maximum=", b.cpus),
		"fs.local.block.size=67108864", "mapreduce.task.io.sort.mb=400", "mapreduce.task.io.sort.factor=100",
		"mapreduce.client.completion.pollinterval=100", "io.file.buffer.size=131072", "hadoop.tmp.dir=" + filepath.Join(b.dir, "hadoop"),
	} {
		hadoop = append(hadoop, "-D", setting)
	}
	return append(all, enter("Hadoop Streaming", hadoop...)), nil
}
