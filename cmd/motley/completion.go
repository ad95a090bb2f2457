package main

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/sdk/client"
)

// Someone is waiting at a prompt, so a completer gives up soon and lists only so much.
const completionPatience, mostJobsOffered, mostFilesRead = 3 * time.Second, 100, 10_000

// A completer lists what a word may become, each perhaps with a tab and a description.
type completer func(ctx context.Context, s *session, word string) ([]string, error)

// addCompletions gives each command below cmd the completions that its usage line calls for.
func addCompletions(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		addCompletions(sub)
		_, args, _ := strings.Cut(sub.Use, " ")
		switch group := cmd.Name(); {
		case args == "":
		case group == "node":
			sub.ValidArgsFunction = live(nodeNames)
		case group == "pool":
			sub.ValidArgsFunction = live(poolNames)
		case group == "job":
			sub.ValidArgsFunction = live(jobIDs)
		case group == "fs" && !strings.Contains(args, "LOCAL"):
			sub.ValidArgsFunction = live(storedPaths)
		case group == "fs" || sub.Name() == "lineage":
			sub.ValidArgsFunction = anyPath
		}
	}
	for flag, complete := range map[string]cobra.CompletionFunc{
		"input": anyPath, "output": anyPath, "file": anyPath, "pool": live(poolNames),
		"log-format": oneOf(textLog, jsonLog), "role": oneOf(api.Agent, api.Viewer, api.User, api.Admin),
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, complete) // most commands have no such flag
	}
}

func oneOf[T ~string](values ...T) cobra.CompletionFunc {
	return cobra.FixedCompletions(mapped(values, func(v T) string { return string(v) }), cobra.ShellCompDirectiveNoFileComp)
}

func mapped[T any](items []T, text func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return texts
}

// live asks the cluster. With none in reach, it offers nothing.
func live(list completer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, word string) ([]string, cobra.ShellCompDirective) {
		directive := cobra.ShellCompDirectiveNoFileComp
		s, err := openSession(true)
		if err != nil {
			return nil, directive
		}
		defer s.close()
		ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
		defer cancel()
		offers, _ := list(ctx, s, word) // a prompt is no place for an error
		offers = slices.DeleteFunc(offers, func(offer string) bool { return !strings.HasPrefix(offer, word) })
		if len(offers) == 1 && strings.HasSuffix(offers[0], "/") {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		return offers, directive
	}
}

// anyPath leaves local paths to the shell.
func anyPath(cmd *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
	if isStored(word) {
		return live(storedPaths)(cmd, args, word)
	}
	return nil, cobra.ShellCompDirectiveDefault
}

func nodeNames(ctx context.Context, s *session, _ string) ([]string, error) {
	nodes, err := s.Nodes(ctx)
	return mapped(nodes, func(n client.Node) string { return n.Name + "\t" + n.State }), err
}

func poolNames(ctx context.Context, s *session, _ string) ([]string, error) {
	pools, err := s.Pools(ctx)
	return mapped(pools, func(p client.Pool) string { return p.Name }), err
}

func jobIDs(ctx context.Context, s *session, _ string) ([]string, error) {
	jobs, err := gatherSome(s.Jobs(ctx), mostJobsOffered)
	return mapped(jobs, func(j client.Job) string { return fmt.Sprintf("%d\t%s: %s", j.ID, j.State, oneLine(j.Name)) }), err
}

func storedPaths(ctx context.Context, s *session, word string) (paths []string, _ error) {
	if strings.HasPrefix(storedPrefix, word) {
		word = storedPrefix + "/"
	}
	folder, _ := path.Split(word) // as it was typed, since an offer must start with that
	if folder == "" && isStored(word) {
		folder = storedPrefix
	}
	files, err := gatherSome(s.List(ctx, storedPath(folder), false), mostFilesRead)
	for _, f := range files {
		name := path.Base(f.Path)
		if f.Folder {
			name += "/"
		}
		if name == oneLine(name) { // the shell would print any other as it is
			paths = append(paths, folder+name)
		}
	}
	return paths, err
}
