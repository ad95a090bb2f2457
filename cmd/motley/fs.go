package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/motley/motley/sdk/client"
)

func fsCommand() *cobra.Command {
	share := func(shared bool) action {
		return forEach(func(ctx context.Context, s *session, arg string) error { return s.Share(ctx, storedPath(arg), shared) })
	}
	return group("fs", "Store and manage files in the cluster, at paths such as dfs:/logs",
		putCommand(), getCommand(), lsCommand(), statCommand(), duCommand(), rmCommand(), setPolicyCommand(), fsckCommand(), planCommand(),
		clusterCommand("cat PATH...", "Print files; for a folder or a glob, those that a job would read", forEach(cat)),
		clusterCommand("mkdir PATH...", "Make folders", forEach(func(ctx context.Context, s *session, arg string) error {
			return s.MakeFolder(ctx, storedPath(arg))
		})),
		clusterCommand("mv FROM TO", "Rename a file or folder, or move it into a folder", func(ctx context.Context, s *session, args []string) error {
			return s.Move(ctx, storedPath(args[0]), storedPath(args[1]))
		}),
		clusterCommand("restore PATH...", "Bring back what was last removed from a path", forEach(func(ctx context.Context, s *session, arg string) error {
			return s.Restore(ctx, storedPath(arg))
		})),
		clusterCommand("share PATH...", "Let every user read a file or folder", share(true)),
		clusterCommand("unshare PATH...", "Let only its owner read a file or folder", share(false)),
	)
}

// copyEach copies each of sources to the last argument, and sums up.
func copyEach(s *session, args []string, verb string, copyOne func(from, to string) (client.Tally, error)) error {
	sources, to := args[:len(args)-1], args[len(args)-1]
	if len(sources) > 1 {
		to = strings.TrimSuffix(to, "/") + "/"
	}
	names := map[string]string{}
	for _, from := range sources {
		name := filepath.Base(strings.TrimPrefix(from, storedPrefix))
		if other, taken := names[name]; taken {
			return usagef("%s and %s would both become %s", other, from, to+name)
		}
		names[name] = from
	}
	started := time.Now()
	var total client.Tally
	for _, from := range sources {
		tally, err := copyOne(from, to)
		if err != nil {
			return err
		}
		total = client.Tally{Files: total.Files + tally.Files, Bytes: total.Bytes + tally.Bytes, Skipped: total.Skipped + tally.Skipped}
	}
	summary := fmt.Sprintf("%s %s (%s) at %s in %.2fs", verb, count(total.Files, "file"), size(total.Bytes), to, time.Since(started).Seconds())
	if total.Skipped > 0 {
		summary += fmt.Sprintf("; skipped %d already there", total.Skipped)
	}
	s.say("%s", summary)
	return nil
}

func putCommand() *cobra.Command {
	var o client.PutOptions
	cmd := clusterCommand("put LOCAL... PATH", "Store files or folders, or - for stdin", func(ctx context.Context, s *session, args []string) error {
		if !isStored(args[len(args)-1]) {
			return usagef("the last argument must be where to store them, as dfs:/PATH")
		}
		home, err := openHome("")
		if err != nil {
			return err
		}
		defer home.close()
		o.SpoolDir, o.Progress = home.scratch.Path, s.meter.showBytes("put")
		return copyEach(s, args, "stored", func(from, to string) (client.Tally, error) {
			if from == "-" {
				return s.PutStream(ctx, readUntil(ctx, os.Stdin), storedPath(to), o)
			}
			return s.Put(ctx, from, storedPath(to), o)
		})
	})
	cmd.Long = cmd.Short + `.

A folder becomes PATH, or goes inside it if PATH ends in /. Files that are already
there with the same bytes are skipped, so a put that was cut off can be repeated.`
	cmd.Flags().StringVar((*string)(&o.Policy), "policy", "", "protect the files by `POLICY`: replica-N, rs-K-M or default (default the folder's)")
	cmd.Flags().BoolVar(&o.Overwrite, "overwrite", false, "move a different file at the same path to the trash")
	cmd.Flags().BoolP("quiet", "q", false, "print no progress or summary")
	return cmd
}

func getCommand() *cobra.Command {
	var o client.GetOptions
	cmd := clusterCommand("get PATH... [LOCAL]", "Copy files or folders to this machine", func(ctx context.Context, s *session, args []string) error {
		if len(args) == 1 || !slices.ContainsFunc(args, func(arg string) bool { return !isStored(arg) }) {
			args = append(args, ".")
		}
		if local := args[len(args)-1]; isStored(local) {
			return usagef("the stored paths come first, and then where to save them")
		} else if _, err := os.Stat(filepath.Dir(filepath.Clean(local))); err != nil {
			return fmt.Errorf("cannot save at %s on this machine: %w", local, errors.Unwrap(err))
		}
		if args[len(args)-1] == "-" {
			return forEach(cat)(ctx, s, args[:len(args)-1])
		}
		o.Progress = s.meter.showBytes("get")
		return copyEach(s, args, "saved", func(from, to string) (client.Tally, error) { return s.Get(ctx, storedPath(from), to, o) })
	})
	cmd.Flags().BoolVar(&o.Overwrite, "overwrite", false, "replace a different local file")
	cmd.Flags().BoolP("quiet", "q", false, "print no progress or summary")
	return cmd
}

func cat(ctx context.Context, s *session, arg string) error {
	files, err := s.Match(ctx, storedPath(arg))
	if err != nil {
		return err
	}
	return await(ctx, func() error { return s.Cat(ctx, os.Stdout, files...) })
}

func rmCommand() *cobra.Command {
	var r client.Removal
	cmd := clusterCommand("rm PATH...", "Move files or folders to the trash", forEach(func(ctx context.Context, s *session, arg string) error {
		r.Path = storedPath(arg)
		return s.Remove(ctx, r)
	}))
	cmd.Flags().BoolVarP(&r.Recursive, "recursive", "r", false, "remove a folder and all that is in it")
	cmd.Flags().BoolVar(&r.Purge, "purge", false, "delete for good, with whatever the trash holds from that path")
	return cmd
}

func setPolicyCommand() *cobra.Command {
	var detach bool
	var flagged string
	cmd := clusterCommand("set-policy PATH [POLICY]", "Protect a file or folder by replica-N, rs-K-M or default", func(ctx context.Context, s *session, args []string) error {
		if args = append(args, flagged); isStored(args[1]) {
			args[0], args[1] = args[1], args[0]
		}
		if args[1] == "" {
			return usagef("give a policy: replica-N, rs-K-M or default")
		}
		if err := s.SetPolicy(ctx, storedPath(args[0]), client.Policy(args[1])); err != nil || detach {
			return err
		}
		return awaitHealth(ctx, s, storedPath(args[0]))
	})
	cmd.Flags().StringVar(&flagged, "policy", "", "another way to give `POLICY`")
	cmd.Flags().BoolVar(&detach, "detach", false, "do not wait for the cluster to apply it")
	return cmd
}

// awaitHealth waits until every file at a path is as its policy says.
func awaitHealth(ctx context.Context, s *session, path string) error {
	started := time.Now()
	return poll(ctx, func() (bool, error) {
		files, err := gather(s.Check(ctx, path, false))
		done := 0
		for _, f := range files {
			switch f.State {
			case "unreadable":
				return false, fmt.Errorf("%s cannot be read now; the policy will be applied when it can", f.Path)
			case "healthy":
				done++
			}
		}
		if time.Since(started) > 3*time.Second {
			s.say("the change goes on if you stop waiting; it needs a ready node with room for each piece")
		}
		s.meter.show(fmt.Sprintf("%d of %s changed", done, count(len(files), "file")), float64(done)/float64(max(len(files), 1)))
		return done == len(files), err
	})
}
