package backup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/catalog"
)

// A Find is a catalog that has been made from some backup.
type Find struct {
	Unpacked
	From string // a file, or a node's address
	Path string
}

// A Search looks for the newest backup of a cluster.
type Search struct {
	Key        auth.Key
	ScratchDir string

	Newest   Find     // its Path is empty until one is found
	Managers []string // the addresses that nodes have for them
	Missed   []error  // why each other place that was tried gave none
}

// File tries a backup, or a manager's catalog.
func (s *Search) File(path string) {
	s.try(path, func(to string) (Unpacked, error) {
		f, err := os.Open(path)
		if err != nil {
			return Unpacked{}, err
		}
		u, err := Unpack(f, s.Key, to)
		info, statErr := f.Stat()
		if err = errors.Join(err, statErr, f.Close()); !errors.Is(err, errNotABackup) || !isCatalog(path) {
			return u, err
		}
		if err := catalog.Snapshot(path, to); err != nil {
			return u, err
		}
		standing, err := catalog.StandingOf(to)
		return Unpacked{Stamp: Stamp{standing.Era, standing.Position, info.ModTime()}}, err
	})
}

func isCatalog(path string) bool {
	const magic = "SQLite format 3\x00"
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, int64(len(magic)))) // as much as there is
	return string(start) == magic
}

// Nodes tries the data ports at some addresses, and those of the nodes that they say have copies.
func (s *Search) Nodes(ctx context.Context, addresses []string) {
	client := peer.NewClientByKey()
	defer client.Close()
	for i := 0; i < len(addresses); i++ {
		node, directory, err := s.ask(ctx, client, addresses[i])
		if err != nil {
			s.Missed = append(s.Missed, fmt.Errorf("%s: %w", addresses[i], err))
			continue
		}
		s.Managers = append(s.Managers, directory.Managers...)
		for _, other := range directory.Copies {
			if !slices.Contains(addresses, other) {
				addresses = append(addresses, other)
			}
		}
		s.try(addresses[i], func(to string) (Unpacked, error) {
			backup, err := client.Do(ctx, node, http.MethodGet, wire.CopyPath, nil, 0)
			if err != nil {
				return Unpacked{}, errors.Unwrap(err)
			}
			defer backup.Close()
			return Unpack(backup, s.Key, to)
		})
	}
}

func (s *Search) ask(ctx context.Context, client *peer.Client, address string) (node peer.Peer, d wire.Directory, err error) {
	key, err := peer.KeyAt(ctx, address)
	if err != nil {
		return node, d, err
	}
	node = manage(s.Key, 0, peer.IDOf(key), "", address)
	answer, err := client.Do(ctx, node, http.MethodGet, wire.DirectoryPath, nil, 0)
	if err != nil {
		return node, d, fmt.Errorf("it is no node of the recovery key's cluster (%w)", errors.Unwrap(err))
	}
	defer answer.Close()
	data, err := io.ReadAll(io.LimitReader(answer, wire.MaxMessageBytes))
	if err == nil {
		d, err = wire.Unmarshal[wire.Directory](data)
	}
	return node, d, err
}

func (s *Search) try(from string, unpack func(to string) (Unpacked, error)) {
	find := Find{From: from, Path: filepath.Join(s.ScratchDir, rand.Text())}
	var err error
	if find.Unpacked, err = unpack(find.Path); err != nil {
		s.Missed = append(s.Missed, fmt.Errorf("%s: %w", from, err))
	} else if s.Newest.Path == "" || cmp.Or(cmp.Compare(find.Era, s.Newest.Era), cmp.Compare(find.Position, s.Newest.Position)) > 0 {
		s.Newest, find = find, s.Newest
	}
	if find.Path != "" {
		_ = catalog.Remove(find.Path) // or else it goes with the scratch folder
	}
}
