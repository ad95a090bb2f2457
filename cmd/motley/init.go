package main

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/motley/motley"
	"github.com/motley/motley/internal/starter"
)

func initCommand() *cobra.Command {
	var language string
	languages := strings.Join(starter.Languages(), ", ")
	cmd := &cobra.Command{
		Use:   "init [--lang LANGUAGE] DIR",
		Short: "Start a job of your own",
		Long: `Write a word count project in DIR, to change into a job of your own.

The project has its own copy of the SDK. No file is overwritten.`,
		Example:               "  motley init --lang rust myjob",
		Args:                  cobra.ExactArgs(1),
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			template, ok := starter.For(language)
			switch {
			case !ok:
				return usagef("--lang %q is not one of %s", language, languages)
			case args[0] == "":
				return usagef("DIR is empty")
			}
			if err := template.Write(args[0], motley.Sources); err != nil {
				return err
			}
			printNextSteps(cmd.OutOrStdout(), template, args[0])
			return nil
		},
	}
	cmd.Flags().StringVar(&language, "lang", "go", "write the project in `LANGUAGE`: "+languages)
	return cmd
}

func printNextSteps(w io.Writer, template starter.Template, dir string) {
	source := filepath.Join(dir, template.Main)
	fmt.Fprintf(w, "Wrote a word count job in %s. Try it on its own source:\n\n", source)
	if template.Prepare != "" {
		fmt.Fprintf(w, "  (cd %s && %s)\n", shellPath(dir), template.Prepare)
	}
	fmt.Fprintf(w, "  motley run %s -i %s\n", shellPath(dir), shellPath(source))
}

var plainPath = regexp.MustCompile(`^[\w./+-]+$`)

// shellPath returns path as a shell's argument that cannot be taken for a flag or a built-in.
func shellPath(path string) string {
	if path = filepath.Clean(path); filepath.IsLocal(path) && path != "." {
		path = "./" + path
	}
	if plainPath.MatchString(path) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
