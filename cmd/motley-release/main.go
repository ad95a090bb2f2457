// Motley-release builds the archives and Debian packages of a release, and their
// checksums. Run it at the root of a git checkout.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
)

var platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}

func main() {
	log.SetFlags(0)
	output := pflag.StringP("output", "o", "dist", "write the release to the folder `DIR`")
	chosen := pflag.StringSlice("platform", platforms, "build only for `OS/ARCH`; repeatable")
	pflag.Parse()
	if pflag.NArg() > 0 || slices.ContainsFunc(*chosen, func(p string) bool { return !slices.Contains(platforms, p) }) {
		pflag.Usage()
		os.Exit(2)
	}
	if err := run(*output, *chosen); err != nil {
		log.Fatal("motley-release: ", err)
	}
}

func run(output string, platforms []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if _, err := os.Stat(debConfig); err != nil {
		return errors.New("run this at the root of the checkout")
	}
	syscall.Umask(0o022) // the modes of staged files end up in the packages

	r := release{output: output}
	if r.stamp, err = readStamp(ctx, "."); err != nil {
		return err
	}
	if r.stage, err = os.MkdirTemp("", "motley-release"); err != nil {
		return err
	}
	defer os.RemoveAll(r.stage)
	if err := r.stageShared(ctx); err != nil {
		return err
	}
	for _, platform := range platforms {
		system, arch, _ := strings.Cut(platform, "/")
		if err := r.pack(ctx, system, arch); err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
	}
	return r.writeChecksums()
}
