package scratch

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Trim removes all but the keep most recently changed entries of a cache
// folder, as far as it can. It spares recent ones, which a run may be using.
func Trim(dir string, keep int) {
	entries, _ := os.ReadDir(dir)
	var infos []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range infos[min(keep, len(infos)):] {
		if time.Since(info.ModTime()) > 10*time.Minute {
			_ = os.RemoveAll(filepath.Join(dir, info.Name()))
		}
	}
}
