package plan

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/input"
)

// Files returns each file that j reads, once.
func (j Job) Files() (files []input.File) {
	seen := map[input.File]bool{}
	add := func(f input.File) {
		if f.Source = 0; !seen[f] && (f.Path != "" || f.Stored != 0) {
			seen[f], files = true, append(files, f)
		}
	}
	for p := range j.Pieces {
		add(p.File)
	}
	for _, f := range j.Settings.SideFiles {
		add(f)
	}
	return files
}

// Command says what j runs, for its history. Of variables it gives only the names, since
// they may hold secrets.
func (j Job) Command() string {
	var clauses []string
	say := func(verb any, p Program, args, env []string) {
		if p.IsGuest() {
			clauses = append(clauses, fmt.Sprint(verb, " ", commandLine(slices.Concat([]string{p.Module.Name}, SplitArgs(p.Usage.Args), args), env)))
		} else if p.Builtin != "" && p.Builtin != builtin.Identity {
			clauses = append(clauses, fmt.Sprint(verb, " ", p.Builtin))
		}
	}
	for _, stage := range j.Stages {
		switch w := stage.Work; {
		case w.Kind == Sample:
			continue
		case w.Query != nil:
			clauses = append(clauses, strings.Join(strings.Fields(w.Query.SQL), " "))
			for _, name := range slices.Sorted(maps.Keys(w.Query.Parameters)) {
				clauses = append(clauses, ":"+name+" = "+commandLine([]string{w.Query.Parameters[name]}, nil))
			}
		case w.Kind == Map:
			for source := range max(len(w.Sources), 1) {
				say(w.Kind, w.Source(source).Map, j.Settings.Args, j.Settings.Env)
			}
			for _, p := range w.Combiners {
				say("combine", p, j.Settings.Args, j.Settings.Env)
			}
		default:
			say(w.Kind, w.Program, j.Settings.Args, j.Settings.Env)
		}
		for _, step := range stage.Work.Steps {
			if say(step.Operator, step.Program, step.Args, step.Env); step.Operator == AddKey {
				clauses = append(clauses, fmt.Sprintf("group by [%s]", strings.Join(step.Keys, ", ")))
			}
		}
	}
	return cmp.Or(strings.Join(slices.Compact(clauses), "; "), "copy")
}

var plainWord = regexp.MustCompile(`^[\w./:=,@%+-]+$`)

func commandLine(words, env []string) (line string) {
	for _, pair := range env {
		name, _, _ := strings.Cut(pair, "=")
		line += name + "=… "
	}
	for _, word := range words {
		if !plainWord.MatchString(word) {
			word = strconv.Quote(word)
		}
		line += word + " "
	}
	return strings.TrimSuffix(line, " ")
}
