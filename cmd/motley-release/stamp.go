package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// A stamp says which source a release is of. Its time is the commit's, so that
// a second build has the same bytes.
type stamp struct {
	version string
	time    time.Time
}

// readStamp names a checkout's commit as Go does. A release and a "go install" of
// one commit then agree, which "motley doctor" checks.
func readStamp(ctx context.Context, dir string) (stamp, error) {
	var err error
	git := func(args ...string) (output string) {
		if err == nil {
			output, err = tool(ctx, nil, "git", append([]string{"-C", dir}, args...)...)
		}
		return output
	}
	commit := git("log", "-1", "--no-show-signature", "--format=%H %ct")
	own, earlier := newestVersion(git("tag", "--points-at", "HEAD")), newestVersion(git("tag", "--merged", "HEAD"))
	changes := git("status", "--porcelain")
	if err != nil {
		return stamp{}, err
	}
	var hash string
	var seconds int64
	if _, err := fmt.Sscan(commit, &hash, &seconds); err != nil {
		return stamp{}, fmt.Errorf("git log printed %q: %w", commit, err)
	}
	s := stamp{own, time.Unix(seconds, 0)}
	if own == "" {
		s.version = module.PseudoVersion("", earlier, s.time, hash[:12])
	}
	if changes != "" {
		s.version += "+dirty"
	}
	return s, nil
}

// newestVersion returns the highest of some tags that is a version such as v1.2.3, or "".
func newestVersion(tags string) string {
	versions := slices.DeleteFunc(strings.Fields(tags), func(tag string) bool { return semver.Canonical(tag) != tag })
	return slices.MaxFunc(append(versions, ""), semver.Compare)
}
