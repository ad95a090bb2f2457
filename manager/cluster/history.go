package cluster

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/manager/catalog"
)

func identity(file layout.FileID) string { return fmt.Sprint("#", file) }

// describeFile returns how history knows a stored file: by its path, or by the user's own
// name for one that is only staged.
func describeFile(tx *catalog.Tx) func(input.File) catalog.Use {
	return func(f input.File) catalog.Use {
		e, _ := tx.EntryByID(f.Stored)
		use := catalog.Use{Path: "dfs:" + e.Path, Identity: identity(f.Stored), Digest: e.Digest, Size: e.Size}
		if strings.HasPrefix(e.Path, api.StagingPrefix) && f.Name != "" {
			use.Path = f.Name
		}
		return use
	}
}

func (s *Server) trace(_ context.Context, c caller, q api.TraceQuery) (api.Lineage, error) {
	return catalog.Get(s.catalog, func(tx *catalog.Tx) (api.Lineage, error) {
		identities := tx.Identities(q.Digests)
		var files []catalog.Entry
		var partial bool
		var err error
		if q.Path != "" && q.Glance {
			files, partial, err = s.session(tx, c).List(api.FileQuery{Path: q.Path, Recursive: true})
		} else if q.Path != "" {
			files, err = s.session(tx, c).Files(q.Path)
		}
		if err != nil {
			return api.Lineage{}, err
		}
		for _, e := range files {
			identities = append(identities, identity(e.ID))
		}
		lineage := tx.Lineage(c.watches(), identities)
		lineage.Partial = partial
		return lineage, nil
	})
}

// forget deletes old history, in steps so small that other changes hardly wait.
func (s *Server) forget() {
	service.Every(s.ctx, min(max(s.HistoryTime/10, time.Second), time.Hour), func() {
		for more := true; more && s.ctx.Err() == nil; {
			more, _ = catalog.Make(s.catalog, func(tx *catalog.Tx) (bool, error) { return tx.Forget(time.Now(), s.HistoryTime), nil }) // a catalog that fails stops the manager
		}
	})
}
