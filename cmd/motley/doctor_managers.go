package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/sdk/client"
)

// oldCopy is far above the time that a copy of a large catalog takes.
const oldCopy = 5 * time.Minute

// checkSafeguards looks at what is to keep the cluster going if its leader is lost.
func (f *findings) checkSafeguards(status client.ClusterStatus) {
	for _, m := range status.Managers {
		switch {
		case m.State == api.Down:
			f.add("manager", "", "manager "+m.Name+" is down", "start it; if it is gone for good, let a new one join, and run 'motley manager remove "+m.Name+"'")
		case m.State == api.Behind:
			f.add("manager", "", "manager "+m.Name+" is behind, and could not take over", "unless it has just started, look in its log, and for room on its disk")
		case m.State == api.StandingBy && len(status.Managers) == 2:
			f.add("manager", "", "manager "+m.Name+" only stands by, and cannot take over", "let a third join, with a token from 'motley token create --role manager'")
		default:
			f.checkVersion("", "manager "+m.Name, m.Version, status.Version)
		}
	}
	for _, c := range status.Copies {
		if c.Problem != "" {
			f.add("backup", c.Node, "its copy of the catalog is not kept up: "+c.Problem, "make room in its data folder, or in the manager's")
		} else if age := status.Now.Sub(c.Time); !c.Time.IsZero() && age > oldCopy {
			f.add("backup", c.Node, fmt.Sprintf("its copy of the catalog is %s old", age.Round(time.Second)), "look for the cause in the manager's log; meanwhile run 'motley backup FILE'")
		}
	}
	if !status.Restored.IsZero() {
		f.add("backup", "", "the manager was restored at "+status.Restored.Local().Format(time.DateTime)+", and deletes nothing",
			"check the files with 'motley fs fsck', and then run 'motley backup confirm'")
	}
}

func describeCopies(status client.ClusterStatus) string {
	copies := slices.DeleteFunc(slices.Clone(status.Copies), func(c client.CatalogCopy) bool { return c.Time.IsZero() })
	if len(copies) == 0 {
		return "no node that is up has a current copy of the catalog; 'motley backup FILE' makes one"
	}
	newest, where := copies[0], ""
	if newest.Nearby {
		where = ", which shares the manager's machine"
	}
	return fmt.Sprintf("the newest copy of the catalog is %s old, on node %s%s", max(status.Now.Sub(newest.Time), 0).Round(time.Second), newest.Node, where)
}
