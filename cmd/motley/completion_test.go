package main

import (
	"strings"
	"testing"
)

func TestShellsComplete(t *testing.T) {
	needs(t, "fish")
	needs(t, "zsh")
	c := newCluster(t, "a", fixedSlots...)
	c.put("/logs/monday", "", []byte("hello\n"))
	c.run("run --reduce count -i dfs:/logs")
	for line, want := range map[string]string{
		"node drain ": "a\tready", "job show ": "1\tsucceeded", "fs ls dfs:/l": "dfs:/logs/", "run -i dfs:/logs/m": "dfs:/logs/monday", "doc": "doctor",
	} {
		if got := c.tool("", "fish", "-c", "motley completion fish | source; complete -C 'motley "+line+"'"); !strings.Contains(got, want) {
			t.Errorf("%q completes to %q", line, got)
		}
	}
	for _, shell := range []string{"bash", "zsh"} {
		c.tool(c.run("completion "+shell), shell, "-n")
	}
}
