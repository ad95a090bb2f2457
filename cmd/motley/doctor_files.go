package main

import (
	"fmt"
	"iter"
	"strings"

	"github.com/motley/motley/sdk/client"
)

// A fileList counts files, and names the first few.
type fileList struct {
	files int
	names []string
}

func (l *fileList) add(path string) {
	if l.files++; len(l.names) < 3 {
		l.names = append(l.names, storedPrefix+path)
	}
}

func (l fileList) String() string {
	names := strings.Join(l.names, ", ")
	if more := l.files - len(l.names); more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	return names
}

// checkFiles names the caller's files that are at risk. Of others', it can give only counts.
func (f *findings) checkFiles(files iter.Seq2[client.Health, error], safety client.Safety) error {
	var unreadable, degraded, unprotected fileList
	for h, err := range files {
		switch {
		case err != nil:
			return err
		case h.State == "unreadable":
			unreadable.add(h.Path)
		case h.State == "degraded":
			degraded.add(h.Path)
		case h.Survives == 0:
			unprotected.add(h.Path)
		}
	}
	report := func(check, problem string, list fileList, stripes int64, remedy string) {
		if list.files > 0 {
			f.add(check, "", fmt.Sprintf("%s %s: %s", count(list.files, "file"), problem, list), remedy)
		} else if stripes > 0 {
			f.add(check, "", fmt.Sprintf("%s %s, in the trash or in files that you cannot list", count(int(stripes), "stripe"), problem), remedy)
		}
	}
	report("unreadable", "cannot be read now", unreadable, safety.Unreadable,
		"bring back the nodes or disks that are down; if they are lost, remove the files with 'motley fs rm --purge'")
	report("degraded", "with pieces out of reach", degraded, safety.Degraded,
		"bring back the nodes that are down, or add one; the pieces are replaced after the manager's --repair-after, if a node has room")
	report("unprotected", "would be lost with one node or disk", unprotected, 0,
		"run 'motley fs set-policy PATH replica-2' or wider; that needs as many storage nodes")
	return nil
}
