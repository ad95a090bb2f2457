package campaign

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/sdk/client"
)

// damage spoils one of the victim's pieces, and lasts until the cluster has replaced it.
func (n *nemesis) damage(ctx context.Context, b blow) error {
	file, piece, found := n.findSparePiece(ctx, b)
	if !found {
		return errNoChance
	}
	n.log.Info("damaging", "file", file.Path, "piece", piece)
	err := spoil(filepath.Join(n.disk(b.victim), "pieces", piece.Intent().Shard(), string(piece)), b.Rand)
	if errors.Is(err, fs.ErrNotExist) {
		return errNoChance // it has just been moved
	} else if err != nil {
		return err
	}
	// Clients and jobs get their chance to meet it before a check does.
	time.Sleep(b.length)
	return rig.Until(ctx, "the piece "+string(piece)+" of "+file.Path+" is replaced", func() bool {
		for _, err := range n.Check(ctx, file.Path, true) {
			if err != nil {
				return notFound(err)
			}
		}
		for s, err := range n.Stripes(ctx, file) {
			if err != nil || slices.ContainsFunc(s.Pieces, func(p layout.Piece) bool { return p.ID == piece }) {
				return notFound(err)
			}
		}
		return true
	})
}

// findSparePiece looks for one whose stripe could lose it and one more, which the other
// lane may be damaging. A stripe that was written during an outage may not be so.
func (n *nemesis) findSparePiece(ctx context.Context, b blow) (_ client.File, _ layout.PieceID, found bool) {
	files, _ := n.Match(ctx, pick(b.Rand, []string{filesPath, filesPath, inputPath})) // with none there is no chance
	for _, i := range b.Perm(len(files)) {
		for s, err := range n.Stripes(ctx, files[i]) {
			at := slices.IndexFunc(s.Pieces, func(p layout.Piece) bool { return p.Node.Name == b.victim })
			if err == nil && at >= 0 && s.Margin(func(p layout.Piece) bool { return !p.Doubtful }) >= tolerance {
				return files[i], s.Pieces[at].ID, true
			}
		}
	}
	return client.File{}, "", false
}

func spoil(path string, r *rand.Rand) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	at, one := r.Int64N(must(file.Stat()).Size()), make([]byte, 1)
	switch r.IntN(4) {
	case 0:
		return os.Remove(path)
	case 1:
		return file.Truncate(at)
	}
	must(file.ReadAt(one, at))
	one[0] ^= 1 << r.IntN(8)
	_, err = file.WriteAt(one, at)
	return err
}
