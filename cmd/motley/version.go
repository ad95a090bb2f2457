package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/version"
)

func versionCommand() *cobra.Command {
	cmd := commandWithArgs("version", "Print the version of this build, and its platform")
	cmd.RunE = func(*cobra.Command, []string) error {
		_, err := fmt.Printf("motley %s %s/%s %s\n", version.String(), runtime.GOOS, runtime.GOARCH, runtime.Version())
		return err
	}
	return cmd
}
