package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/flow"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/output"
	"github.com/motley/motley/internal/s3"
)

func flowCommand() *cobra.Command {
	return group("flow", "Run and follow workflows", flowRunCommand(), flowCheckCommand(), flowListCommand(), flowShowCommand(), flowCatCommand(),
		placeCommand("wait ID", "Follow a run to its end, and fail if it does", func(ctx context.Context, p place, args []string) error {
			id, err := parseRunID(args[0])
			if err != nil {
				return err
			}
			f := newFollower(p.records, id, newMeter(false), false)
			if err := f.follow(ctx); err != nil || p.session == nil {
				return err
			}
			for _, planned := range f.run.Plan {
				if planned.Output != "" && !isStored(planned.Output) {
					f.say("the output %s is not in the cluster; 'motley flow cat %d %s' fetches it", planned.Output, id, planned.Gives)
				}
			}
			return nil
		}),
		placeCommand("cancel ID...", "Cancel a run; what it has finished is kept for the next", func(ctx context.Context, p place, args []string) error {
			for _, arg := range args {
				id, err := parseRunID(arg)
				if err != nil {
					return err
				}
				if run, err := p.CancelRun(ctx, id); err != nil || run.State != api.Cancelled {
					return cmp.Or(err, fmt.Errorf("run %d has already %s", id, run.State))
				}
			}
			return nil
		}),
		placeCommand("clean", "Delete the relations that are kept for reuse", func(ctx context.Context, p place, _ []string) error { return p.clean(ctx) }))
}

func parseRunID(arg string) (api.RunID, error) {
	id, err := strconv.ParseInt(arg, 10, 64)
	if err != nil {
		return 0, usagef("%q is not a run's ID, which is a number; 'motley flow ls' lists them", arg)
	}
	return api.RunID(id), nil
}

// A flowFile is a workflow as the command line names it.
type flowFile struct {
	*flow.Flow
	path       string
	text       []byte
	parameters map[string]string
}

func (f *flowFile) define(flags *pflag.FlagSet) {
	f.parameters = map[string]string{}
	flags.FuncP("parameter", "p", "give the workflow's parameter `NAME=VALUE`; repeatable", func(pair string) error {
		name, value, ok := strings.Cut(pair, "=")
		if f.parameters[name] = value; !ok || !utf8.ValidString(value) {
			return errors.New("not NAME=VALUE, in UTF-8")
		}
		return nil
	})
}

// load takes a file, or a folder that has a flow.yaml.
func (f *flowFile) load(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "flow.yaml")
	}
	if filepath.Clean(path) == "flow.yaml" { // whose workflow is named after its folder
		path, _ = filepath.Abs(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if f.text, err = io.ReadAll(io.LimitReader(file, flow.MaxFileBytes+1)); err != nil {
		return err
	}
	f.path = path
	f.Flow, err = flow.Parse(path, f.text, f.parameters)
	return err
}

func (f *flowFile) dir() string { return filepath.Dir(f.path) }

// checkPaths finds what is missing on this machine, without reading or building anything.
func (f *flowFile) checkPaths() error {
	for _, need := range f.Needs() {
		for _, p := range need.Paths {
			path := p.In(f.dir())
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && !p.Stored() && !s3.IsURL(path) && path != "-" {
				if err = errors.Unwrap(err); input.IsGlob(path) {
					_, err = input.Matches(path)
				} else {
					err = fmt.Errorf("%s: %w", path, err)
				}
				if need.Activity.Operator == flow.Job && need.Kind == flow.ModuleNeed {
					err = explainBuiltins(p.Text, err)
				} else if need.Activity.Operator == flow.Reduce && need.Kind == flow.ModuleNeed && err != nil {
					err = fmt.Errorf("%w, and not one of the built-ins count, sum, min, max and mean", err)
				}
				if err != nil {
					return need.Blame(f.path, err)
				}
			}
		}
	}
	for _, o := range f.Outputs {
		if path := o.Path.In(f.dir()); isFolder(path) {
			if err := output.CheckFolder(path); err != nil {
				return err
			}
		}
	}
	if err := f.CheckOverlap(func(p flow.Path) string { return realPath(p.In(f.dir())) }); err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	return nil
}

// realPath returns the one spelling of a folder that may not exist yet.
func realPath(path string) string {
	abs, err := filepath.Abs(path)
	if !isFolder(path) || err != nil {
		return path
	}
	if target, err := filepath.EvalSymlinks(abs); err == nil {
		return target
	}
	return filepath.Join(realPath(filepath.Dir(abs)), filepath.Base(abs))
}

// isFolder reports whether an output is on this machine's disks.
func isFolder(path string) bool { return path != "-" && !isStored(path) && !s3.IsURL(path) }

// A viewing is how a plan or a run is to be shown.
type viewing struct {
	asJSON bool
	svg    string
}

func (v *viewing) define(flags *pflag.FlagSet) {
	flags.BoolVar(&v.asJSON, "json", false, "print a JSON array")
	flags.StringVar(&v.svg, "svg", "", "draw the graph in `FILE`, or on stdout for -")
}

func (v viewing) show(run api.Run) error {
	var picture bytes.Buffer
	if v.svg != "" {
		if err := flow.Draw(&picture, run, true); err != nil || v.svg == "-" {
			_, written := picture.WriteTo(os.Stdout)
			return cmp.Or(err, written)
		}
		if err := os.WriteFile(v.svg, picture.Bytes(), 0o666); err != nil {
			return err
		}
	}
	return printList([]api.Run{run}, v.asJSON, details(showRun))
}

func (f *flowFile) outline() api.Run {
	return api.Run{Name: f.Name, Parameters: f.Parameters, Plan: f.Outline()}
}

func flowCheckCommand() *cobra.Command {
	var file flowFile
	var view viewing
	cmd := commandWithArgs("check FILE", "Check a workflow and show its plan, without running it")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := file.load(args[0]); err != nil {
			return err
		}
		if err := file.checkPaths(); err != nil {
			return err
		}
		return view.show(file.outline())
	}
	file.define(cmd.Flags())
	view.define(cmd.Flags())
	return cmd
}

func flowShowCommand() *cobra.Command {
	var file flowFile
	var view viewing
	cmd := placeCommand("show ID|FILE", "Show the plan of a run and how it stands, or the plan of a file", func(ctx context.Context, p place, args []string) error {
		id, err := parseRunID(args[0])
		if err != nil {
			if err := file.load(args[0]); err != nil {
				return err
			}
			return view.show(file.outline())
		}
		run, err := p.Run(ctx, api.RunQuery{ID: id})
		if err != nil {
			return err
		}
		return view.show(run)
	})
	file.define(cmd.Flags())
	view.define(cmd.Flags())
	return cmd
}

func flowListCommand() *cobra.Command {
	limit, asJSON := 100, false
	cmd := placeCommand("ls", "List runs, the newest first", func(ctx context.Context, p place, _ []string) error {
		runs, err := gatherSome(p.Runs(ctx), limit)
		if err != nil {
			return err
		}
		return printList(runs, asJSON, table("ID\tSTATE\tOWNER\tSUBMITTED\tTOOK\tNAME", func(run api.Run) []any {
			return []any{run.ID, run.State, run.Owner, run.Submitted, elapsed(run.Submitted, run.Ended), run.Name}
		}))
	})
	cmd.Flags().Var(countFlag{&limit, math.MaxInt32}, "limit", "list at most `N` runs")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func flowCatCommand() *cobra.Command {
	var q api.RelationQuery
	var to delivery
	cmd := placeCommand("cat ID RELATION", "Print a relation that a run has completed, even while the run goes on", func(ctx context.Context, p place, args []string) (err error) {
		if q.Run, err = parseRunID(args[0]); err != nil {
			return err
		}
		if q.Name = args[1]; isStored(to.path) {
			return usagef("-o takes a folder on this machine; to keep a relation in the cluster, make it an output")
		}
		return p.fetchRelation(ctx, q, to)
	})
	cmd.Flags().Var(countFlag{&q.Round, math.MaxInt32}, "round", "take round `N` of an activity in a loop (default the last)")
	cmd.Flags().StringVarP(&to.path, "output", "o", "-", "write it, with the files that it has made, to the folder `PATH`")
	cmd.Flags().BoolVar(&to.overwrite, "overwrite", false, "replace an earlier output")
	return cmd
}

func (p place) clean(ctx context.Context) error {
	if p.session == nil {
		freed, err := p.history.TrimRelations(0)
		if err == nil {
			fmt.Fprintln(os.Stderr, "freed", size(freed))
		}
		return err
	}
	me, err := p.session.WhoAmI(ctx)
	if err == nil {
		err = p.session.Remove(ctx, api.Removal{Path: api.RelationFolder(me.Name), Recursive: true, Purge: true})
	}
	if refusal, refused := errors.AsType[*api.Error](err); refused && refusal.Status == http.StatusNotFound {
		return nil
	}
	return err
}
