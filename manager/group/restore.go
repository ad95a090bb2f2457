package group

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/manager/backup"
	"github.com/motley/motley/manager/catalog"
)

// Restore makes an empty folder that of a lone manager, from the newest backup in some files and
// on the nodes at some addresses. It returns what it found.
func Restore(ctx context.Context, dir string, key auth.Key, files, nodes []string) (search backup.Search, err error) {
	f, err := OpenFolder(dir, "")
	if err != nil {
		return search, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(f.scratchDir()), f.Close()) }()
	if slices.ContainsFunc([]string{catalogName, keyName, logPrefix, logPrefix + "-*"}, f.has) {
		return search, fmt.Errorf("%s has been a manager's folder; restore into a new --data folder", dir)
	}
	search = backup.Search{Key: key, ScratchDir: f.scratchDir()}
	for _, file := range files {
		search.File(file)
	}
	if search.Nodes(ctx, nodes); search.Newest.Path == "" {
		return search, fmt.Errorf("found nothing to restore:\n%w", errors.Join(search.Missed...))
	}
	if err := beginEra(ctx, search); err != nil {
		return search, err
	}
	// With the key and no catalog, the folder would pass for that of a new, empty cluster.
	f.State = State{KeyShown: true}
	if err := errors.Join(f.Save(), catalog.Install(search.Newest.Path, f.CatalogPath())); err != nil {
		return search, err
	}
	return search, key.Save(f.Path(keyName))
}

func beginEra(ctx context.Context, search backup.Search) (err error) {
	replica, err := catalog.OpenReplica(search.Newest.Path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, replica.Close()) }()
	standing, err := replica.Standing()
	if err != nil {
		return err
	}
	// Two managers that know nothing of each other would share out the nodes.
	old := api.NewConn(auth.Token{Cluster: search.Key.Cluster(), Addresses: standing.Addresses()})
	old.Learn(slices.Compact(slices.Sorted(slices.Values(search.Managers)))...)
	if conn, err := old.Dial(ctx, "http/1.1"); err == nil {
		return errors.Join(fmt.Errorf("a manager of this cluster is running at %s; stop every one first", old.Address()), conn.Close())
	}
	return replica.BeginEra(time.Now())
}
