package main

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// setUpFlag makes a server exit as soon as it has its place in a cluster.
const setUpFlag = "set-up"

func addSetUpFlag(flags *pflag.FlagSet, setUp *bool) {
	flags.BoolVar(setUp, setUpFlag, false, "")
	flags.Lookup(setUpFlag).Hidden = true
}

// keptFlags are a server's flags as they were given, each as --name=value.
type keptFlags struct{ args []string }

// keepFlags gives cmd the flags of a server, but for those that its service decides.
func keepFlags(cmd, server *cobra.Command) *keptFlags {
	kept := &keptFlags{}
	cmd.Flags().SortFlags = false
	server.Flags().VisitAll(func(f *pflag.Flag) {
		if slices.Contains([]string{"data", "join", setUpFlag}, f.Name) {
			return
		}
		if slices.Contains([]string{"[]", "0s"}, f.DefValue) { // which pflag hides only for its own types
			f.DefValue = ""
		}
		kind, _ := pflag.UnquoteUsage(f)
		f.Value = keptValue{f.Value, f.Name, kind == "DIR" || kind == "FILE", kept}
		cmd.Flags().AddFlag(f)
	})
	return kept
}

// A keptValue notes the text that sets a flag, since the flag itself may print it rounded.
type keptValue struct {
	pflag.Value
	name   string
	isPath bool
	kept   *keptFlags
}

func (v keptValue) Set(text string) (err error) {
	if v.isPath && text != "" { // the service has another working folder
		if text, err = filepath.Abs(text); err != nil {
			return err
		}
	}
	if strings.ContainsFunc(text, unicode.IsControl) {
		return errors.New("it has a control character")
	}
	v.kept.args = append(v.kept.args, "--"+v.name+"="+text)
	return v.Value.Set(text)
}

func (k *keptFlags) values(name string) (values []string) {
	for _, arg := range k.args {
		if value, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
			values = append(values, value)
		}
	}
	return values
}

// systemd unquotes twice: as it reads a variable, and as it splits that into words.
var (
	specialInVariable = regexp.MustCompile("[\\\\\"$`]")
	specialInWord     = regexp.MustCompile(`[\\"' ]`)
)

// assignment returns the line by which a unit's EnvironmentFile gives it the flags.
func (k *keptFlags) assignment() string {
	words := mapped(k.args, func(arg string) string { return specialInWord.ReplaceAllString(arg, `\$0`) })
	return `MOTLEY_FLAGS="` + specialInVariable.ReplaceAllString(strings.Join(words, " "), `\$0`) + "\"\n"
}
