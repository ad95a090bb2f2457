package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/plan"
)

func streamingCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "streaming -input PATH -output PATH -mapper COMMAND [-reducer COMMAND] [OPTIONS]",
		Short: "Run a Hadoop Streaming command line, with its programs compiled to wasm",
		Long: `Run a Hadoop Streaming command line, with its programs compiled to wasm.

It takes -input, -output, -mapper, -combiner, -reducer, -numReduceTasks, -files,
-file, -cmdenv, -partitioner and -D. It refuses by name whatever it cannot honour.
With -jt local the job runs on this machine, even if you are logged in to a cluster.`,
		Example:               "  motley streaming -input logs -output counts -mapper map.wasm -reducer aggregate",
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || slices.Contains([]string{"-h", "-help", "--help", "-info"}, args[0]) {
				return cmd.Help()
			}
			s := streaming{properties: map[string]string{}}
			if err := s.translate(args); err != nil {
				return usageError{err}
			}
			if err := s.check(); err != nil {
				return err
			}
			return run(cmd.Context(), s.runOptions)
		},
	}
}

// A streaming turns a Hadoop Streaming command line into the options of "motley run".
type streaming struct {
	runOptions
	commands    [3]string // of the mapper, the combiner and the reducer
	properties  map[string]string
	partitioner string
}

func (s *streaming) translate(args []string) error {
	s.timeout, s.Streaming = api.DefaultTimeout, new(api.Streaming)
	for len(args) > 0 {
		option := args[0]
		name, values := strings.TrimLeft(option, "-"), args[1:]
		// Hadoop lets some options take several values, as when a shell has expanded a glob.
		n := slices.IndexFunc(append(slices.Clip(values), "-"), func(v string) bool { return strings.HasPrefix(v, "-") })
		if values, args = values[:n], values[n:]; strings.HasPrefix(option, "-D") && option != "-D" {
			name, values = "D", append([]string{option[len("-D"):]}, values...)
		}
		switch {
		case name == option:
			return fmt.Errorf("unexpected argument %q; leave out \"hadoop jar\" and the jar's name", option)
		case name == "verbose" && len(values) == 0:
			s.verbose = true
		case name == "overwrite" && len(values) == 0:
			s.overwrite = true
		case len(values) == 0:
			return cmp.Or(s.take(name, "?"), fmt.Errorf("-%s needs a value", name))
		case len(values) > 1 && name != "input" && name != "file":
			return fmt.Errorf("unexpected argument %q after -%s; put a command with arguments in quotes", values[1], name)
		}
		for _, value := range values {
			if err := s.take(name, value); err != nil {
				return err
			}
		}
	}
	if len(s.common.paths) == 0 || s.output == "" || s.commands[0] == "" {
		return errors.New("-input, -output and -mapper are required")
	}
	s.placePaths()
	return cmp.Or(s.usePrograms(), s.useProperties())
}

func (s *streaming) take(option, value string) error {
	switch option {
	case "input":
		s.common.paths = append(s.common.paths, splitOutsideBraces(value)...)
	case "output":
		s.output = value
	case "mapper", "combiner", "reducer":
		s.commands[slices.Index([]string{"mapper", "combiner", "reducer"}, option)] = value
	case "numReduceTasks":
		s.properties[reducesProperty] = value
	case "files", "file", "cacheFile":
		for file := range strings.SplitSeq(value, ",") {
			path, alias, _ := strings.Cut(file, "#")
			if strings.Contains(alias, "/") || alias == "." || alias == ".." {
				return fmt.Errorf("-%s: %q is not a file's name", option, alias)
			}
			s.sideFiles = append(s.sideFiles, sideFile{motleyPath(path), alias})
		}
	case "cmdenv":
		s.Env = append(s.Env, value)
	case "D", "jobconf":
		name, text, found := strings.Cut(value, "=")
		if !found {
			return fmt.Errorf("-%s needs NAME=VALUE", option)
		}
		s.properties[cmp.Or(newNames[name], name)] = text
	case "partitioner":
		s.partitioner = value
	case "inputformat", "outputformat":
		if !isClass(value, map[string]string{"inputformat": "TextInputFormat", "outputformat": "TextOutputFormat"}[option]) {
			return fmt.Errorf("-%s %s is not supported; Motley reads and writes lines of text", option, value)
		}
	case "jt":
		if s.local = true; value != "local" {
			return errors.New("-jt is supported only as -jt local; log in to choose a cluster")
		}
	default:
		return fmt.Errorf("-%s is not supported", option)
	}
	return nil
}

// isClass reports whether value names one of Hadoop's own classes, in full or not.
func isClass(value, name string) bool {
	return value == name || strings.HasPrefix(value, "org.apache.hadoop.") && strings.HasSuffix(value, "."+name)
}

func splitOutsideBraces(list string) (paths []string) {
	depth, start := 0, 0
	for i, c := range list {
		if depth += strings.Count("{", string(c)) - strings.Count("}", string(c)); c == ',' && depth == 0 {
			paths, start = append(paths, list[start:i]), i+1
		}
	}
	return append(paths, list[start:])
}

// motleyPath translates the scheme of one of Hadoop's paths.
func motleyPath(path string) string {
	scheme, rest, _ := strings.Cut(path, ":")
	afterHost := rest
	if hosted, has := strings.CutPrefix(rest, "//"); has {
		_, afterHost, _ = strings.Cut(hosted, "/")
		afterHost = "/" + afterHost
	}
	if !strings.HasPrefix(rest, "/") {
		return path
	}
	return cmp.Or(map[string]string{"hdfs": storedPrefix + afterHost, "file": afterHost, "s3a": "s3:" + rest, "s3n": "s3:" + rest}[scheme], path)
}

// placePaths puts paths with no scheme in the cluster, as Hadoop does, if the user is in
// one and the first input is not on this machine.
func (s *streaming) placePaths() {
	token, _ := configuredToken() // run reports a bad one
	here, _ := filepath.Glob(s.common.paths[0])
	place := func(path string) string {
		if token != "" && !s.local && here == nil && !strings.Contains(path, ":/") {
			return storedPrefix + filepath.Join("/", path)
		}
		return motleyPath(path)
	}
	for i, path := range s.common.paths {
		s.common.paths[i] = place(path)
	}
	s.output = place(s.output)
}

func (s *streaming) usePrograms() (err error) {
	if s.commands[2] == "NONE" {
		s.properties[reducesProperty], s.commands[2] = "0", ""
	}
	for i, p := range []*program{&s.common.mapper, &s.combine, &s.reduce} {
		switch command := strings.TrimSpace(s.commands[i]); {
		case command == "":
		case command == "aggregate" && p == &s.reduce:
			p.name = string(builtin.Aggregate)
		case isClass(command, "IdentityMapper"):
			return errors.New("-mapper IdentityMapper is not supported, as it emits byte offsets; -mapper cat passes the lines on")
		case isClass(command, "IdentityReducer") && p != &s.common.mapper:
			s.commands[i] = ""
		default:
			if *p, err = s.find(command); err != nil {
				return fmt.Errorf("-%s %w", [...]string{"mapper", "combiner", "reducer"}[i], err)
			}
		}
	}
	return nil
}

// find looks for a command's program among the shipped files and then here, with .wasm
// after its name or as it is.
func (s *streaming) find(command string) (program, error) {
	name, args, _ := strings.Cut(command, " ")
	if filepath.Base(name) == "cat" && args == "" && filepath.Dir(name) != "." || command == "cat" {
		return program{name: string(builtin.Identity)}, nil
	}
	for _, candidate := range []string{name + ".wasm", name} {
		for _, f := range s.sideFiles {
			if cmp.Or(f.alias, filepath.Base(f.path)) == filepath.Clean(candidate) {
				candidate = f.path
			}
		}
		if _, err := os.Stat(candidate); !errors.Is(err, fs.ErrNotExist) || isStored(candidate) && candidate != name+".wasm" {
			if builtin.Name(candidate).Known() {
				candidate = "./" + candidate
			}
			return program{candidate, plan.Usage{Args: args}}, nil
		}
	}
	return program{}, fmt.Errorf("%q: there is no %s or %[2]s.wasm; scripts and Java classes cannot run, so compile the program to WebAssembly", command, name)
}
