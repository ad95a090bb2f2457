package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
)

// inputOptions are the flags that each --tag starts anew.
type inputOptions struct {
	tag    string
	paths  []string
	format input.Format
	mapper program
}

func (o *runOptions) defineInputs(f *pflag.FlagSet) {
	current := func() *inputOptions {
		if len(o.tagged) == 0 {
			return &o.common
		}
		return &o.tagged[len(o.tagged)-1]
	}
	text := func(name, shorthand, usage string, set func(*inputOptions, string)) {
		f.FuncP(name, shorthand, usage, func(value string) error {
			if name == "map" && current().mapper.name != "" {
				return errors.New("an input has one mapper; pipe one job into another, or give each --map its own --tag")
			}
			if set(current(), value); value == "" && name != "input" {
				return fmt.Errorf("--%s is empty", name)
			}
			return nil
		})
	}
	option := func(name, usage string, field func(*input.Format) *bool) {
		f.BoolFunc(name, usage, func(value string) (err error) {
			*field(&current().format), err = strconv.ParseBool(value)
			return err
		})
	}
	text("input", "i", "file, folder or glob at `PATH`, or - for stdin; repeatable", func(in *inputOptions, v string) { in.paths = append(in.paths, v) })
	text("format", "", "read records in the `FORMAT` lines, csv, tsv, jsonl or whole", func(in *inputOptions, v string) { in.format.Kind = input.Kind(strings.ToLower(v)) })
	text("columns", "", "read the fields `NAME,NAME` of each row, in that order", func(in *inputOptions, v string) { in.format.Columns = builtin.SplitNames(v) })
	text("separator", "", "split CSV at `CHARACTER` (default whichever of , ; | and tab fits)", func(in *inputOptions, v string) {
		in.format.Separator = cmp.Or(map[string]string{`\t`: "\t", "tab": "\t"}[v], v)
	})
	option("no-header", "take the first row of CSV for data, and call the columns 1, 2 and so on", func(f *input.Format) *bool { return &f.NoHeader })
	option("no-quotes", "take quotes in CSV for plain text", func(f *input.Format) *bool { return &f.NoQuotes })
	option("keep-totals", "take a last row of CSV that starts with Total for data", func(f *input.Format) *bool { return &f.KeepTotals })
	text("encoding", "", "decode files from `NAME`, such as windows-1252", func(in *inputOptions, v string) { in.format.Encoding = v })
	text("map", "", "map with `PROGRAM` (default identity)", func(in *inputOptions, v string) { in.mapper.name = v })
	text("template", "", "make the line `TEXT` of each match of extract:RE, with $1 for a group", func(in *inputOptions, v string) { in.mapper.Template = v })
	f.Func("tag", "start an input called `NAME`, to which the flags above then apply", func(tag string) error {
		o.tagged = append(o.tagged, inputOptions{tag: tag})
		return api.CheckName(tag)
	})
}

// inputs returns each input, with what came before the first --tag as its defaults.
func (o *runOptions) inputs() (all []inputOptions) {
	if len(o.tagged) == 0 {
		return []inputOptions{o.common}
	}
	for _, in := range o.tagged {
		in.format = in.format.Or(o.common.format)
		if in.mapper.name == "" {
			in.mapper.name, in.mapper.Template = o.common.mapper.name, cmp.Or(in.mapper.Template, o.common.mapper.Template)
		}
		all = append(all, in)
	}
	return all
}

func (o *runOptions) checkInputs() error {
	if len(o.tagged) > 0 && len(o.common.paths) > 0 {
		return errors.New("each -i must come after the --tag that it belongs to")
	}
	for _, in := range o.inputs() {
		switch {
		case len(in.paths) == 0 && in.tag != "":
			return fmt.Errorf("--tag %s has no input: give -i PATH after it", in.tag)
		case len(in.paths) == 0 && o.Tasks == 0:
			return errors.New("no input: give -i PATH, or -i - for stdin")
		case len(in.paths) > 0 && o.Tasks > 0:
			return errors.New("--tasks is for a job with no input, so it cannot have -i too")
		}
	}
	return nil
}

// outline returns the job's request before any file is read. Its modules have only names.
func (o *runOptions) outline() plan.Request {
	r := o.Request()
	r.Combine, r.Reduce = o.combine.outline(), o.reduce.outline()
	for _, in := range o.inputs() {
		r.Sources = append(r.Sources, plan.Source{Tag: in.tag, Format: in.format, Map: in.mapper.outline()})
	}
	return r
}
