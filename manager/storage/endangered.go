package storage

import (
	"cmp"
	"maps"
	"slices"

	"github.com/motley/motley/internal/layout"
)

// maxEndangered is how many files at risk are named.
const maxEndangered = 100

// risks gathers the files with the least margin, as a survey meets their stripes.
type risks map[layout.FileID]risk

type risk struct {
	margin     int
	repairable bool
}

func (r risks) add(file layout.FileID, margin int, repairable bool) {
	if known, seen := r[file]; seen {
		margin, repairable = min(margin, known.margin), repairable || known.repairable
	}
	if r[file] = (risk{margin, repairable}); len(r) == 2*maxEndangered {
		r.trim()
	}
}

func (r risks) trim() {
	files := slices.SortedFunc(maps.Keys(r), func(a, b layout.FileID) int { return cmp.Or(r[a].margin-r[b].margin, cmp.Compare(a, b)) })
	for _, file := range files[min(len(files), maxEndangered):] {
		delete(r, file)
	}
}

// Endangered returns the files most at risk in the last survey, and whether each is being repaired.
func (k *Keeper) Endangered() map[layout.FileID]bool {
	files := map[layout.FileID]bool{}
	k.locked(func() {
		k.risks.trim()
		for file, r := range k.risks {
			files[file] = r.repairable
		}
	})
	return files
}
