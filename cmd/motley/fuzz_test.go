package main

import (
	"slices"
	"strings"
	"testing"
)

// Whatever a streaming command line says must be honoured or refused, and never dropped.
func FuzzStreamingCommandLines(f *testing.F) {
	const required = "-input\nin\n-output\nout\n-mapper\ncat\n"
	f.Add(required + "-reducer\naggregate\n-numReduceTasks\n3\n-cmdenv\nA=b\n-input\nhdfs://host/{a,b},c\nd")
	f.Add(required + "-Dmapred.text.key.comparator.options=-k2,2nr -n\n-D\nmapred.output.key.comparator.class=KeyFieldBasedComparator")
	f.Add(required + "-D\nmine=x=y\n-files\na#b,c\n-D\nstream.num.map.output.key.fields=2\n-verbose")
	f.Add(required + "-partitioner\nKeyFieldBasedPartitioner\n-D\nnum.key.fields.for.partition=1\n-archives")
	f.Fuzz(func(t *testing.T, line string) {
		s, args := streaming{properties: map[string]string{}}, strings.Split(line, "\n")
		if s.translate(slices.Clone(args)) != nil {
			return
		}
		inputs := 0
		for i, arg := range args {
			switch arg {
			case "-input":
				inputs++
			case "-cmdenv":
				if !slices.Contains(s.Env, args[i+1]) {
					t.Errorf("%q is not among the variables %q", args[i+1], s.Env)
				}
			case "-D":
				name, _, _ := strings.Cut(args[i+1], "=")
				if !slices.ContainsFunc(s.Env, func(v string) bool { return strings.HasPrefix(v, variableName(name)+"=") }) {
					t.Errorf("the property %q is not among the variables %q", name, s.Env)
				}
			}
		}
		if len(s.common.paths) < max(inputs, 1) || s.common.mapper.name == "" {
			t.Errorf("it has the inputs %q and the mapper %q", s.common.paths, s.common.mapper.name)
		}
	})
}
