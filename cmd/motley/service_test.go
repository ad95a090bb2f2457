package main

import (
	"testing"

	"github.com/spf13/cobra"
)

// What the services do under systemd is checked by .ci/install-deb.

func TestServiceFlagsAreKeptAsGiven(t *testing.T) {
	t.Chdir("/")
	for _, c := range []struct {
		args []string
		want string // or "" if they are refused
	}{
		{[]string{}, `MOTLEY_FLAGS=""`},
		{[]string{"--memory", "1GB", "-v", "--storage=0"}, `MOTLEY_FLAGS="--memory=1GB --verbose=true --storage=0"`},
		{[]string{"--disk", "mnt/a", "--disk", "/mnt/b/"}, `MOTLEY_FLAGS="--disk=/mnt/a --disk=/mnt/b"`},
		{[]string{"--disk", `/a "$b"`}, `MOTLEY_FLAGS="--disk=/a\\ \\\"\$b\\\""`},
		{[]string{"--disk", "/a\nb"}, ""},
		{[]string{"--memory", "lots"}, ""},
		{[]string{"--join", "motley1_secret"}, ""},
		{[]string{"--data", "/elsewhere"}, ""},
		{[]string{"--" + setUpFlag}, ""},
	} {
		cmd := &cobra.Command{}
		kept := keepFlags(cmd, agentCommand())
		if err := cmd.ParseFlags(c.args); (err != nil) != (c.want == "") {
			t.Errorf("%q: the error is %v", c.args, err)
		} else if got := kept.assignment(); err == nil && got != c.want+"\n" {
			t.Errorf("%q are kept as %s, not %s", c.args, got, c.want)
		}
	}
}
