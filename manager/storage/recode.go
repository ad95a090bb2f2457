package storage

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/dfs/placement"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/service"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/catalog"
)

// A recoding lets a node read one file, and write under one intent.
type recoding struct {
	node peer.ID
	file layout.FileID
}

// Recoding returns the file that a node is recoding under an intent, if it is.
func (k *Keeper) Recoding(node peer.ID, intent layout.IntentID) (file layout.FileID, ok bool) {
	k.locked(func() { file, ok = k.recoding[intent].file, k.recoding[intent].node == node })
	return file, ok
}

// convert recodes the files that the last survey found. It runs beside the mover,
// so that a large file does not hold up repairs.
func (k *Keeper) convert(ctx context.Context) {
	var next time.Time
	var failed standing // of the nodes, at the last failure
	pause := time.Second
	service.Every(ctx, movePeriod, func() {
		var files []layout.FileID
		if time.Now().After(next) || !slices.Equal(k.view().standing(), failed) {
			k.locked(func() { files, k.toRecode = k.toRecode, nil })
		}
		if len(files) == 0 {
			return
		}
		v := k.view()
		var recodes errgroup.Group
		recodes.SetLimit(max(v.holders, 1))
		for _, file := range files {
			recodes.Go(func() error { return k.recode(ctx, file) })
		}
		if err := recodes.Wait(); err == nil {
			pause = time.Second
		} else if ctx.Err() == nil {
			k.Log.Warn("a file's policy was not applied; trying again later", "error", err)
			next, pause, failed = time.Now().Add(pause), min(2*pause, time.Minute), v.standing()
		}
		k.Stir()
	})
}

// recode has a node write a file anew. The new stripes replace the old in one
// step, and only if they are complete and hold the same bytes.
func (k *Keeper) recode(ctx context.Context, id layout.FileID) error {
	v := k.view()
	var file catalog.Entry
	needed, readable := false, true
	err := k.Catalog.View(func(tx *catalog.Tx) error {
		file, _ = tx.EntryByID(id)
		for s := range tx.Stripes(id, 0) {
			_, recode := v.shapeOf(s)
			needed, readable = needed || recode, readable && s.Margin(v.Readable) >= 0
		}
		return nil
	})
	if err != nil || !needed {
		return err
	}
	if !readable {
		return fmt.Errorf("%s cannot be read now", file.Path)
	}
	intent, err := k.NewIntent(file.Policy)
	takers := slices.DeleteFunc(v.nodes, func(n placement.Node) bool { return !n.Takes(min(file.Size, intent.BlockSize)) })
	if err != nil || len(takers) < intent.Shape.Width() {
		return fmt.Errorf("%s: too few nodes are up and have room for %s", file.Path, file.Policy)
	}
	if err := k.openIntent(intent.ID); err != nil {
		return err
	}
	if err = k.recodeOn(ctx, takers[rand.N(len(takers))].ID, file, intent); err != nil {
		err = fmt.Errorf("%s: %w", file.Path, err)
	}
	return errors.Join(err, k.EndIntents(intent.ID))
}

func (k *Keeper) recodeOn(ctx context.Context, node peer.ID, file catalog.Entry, intent layout.Intent) error {
	k.locked(func() {
		if k.recoding == nil {
			k.recoding = map[layout.IntentID]recoding{}
		}
		k.recoding[intent.ID] = recoding{node, file.ID}
	})
	defer k.locked(func() { delete(k.recoding, intent.ID) })
	receipt, err := k.ask(ctx, node, wire.Chore{Recode: &wire.Recode{File: file.ID, Size: file.Size, Intent: intent}})
	if err != nil {
		return err
	}
	content, v := receipt.Content, k.view()
	if err := CheckContent(content, intent.ID); err != nil || content.Digest != file.Digest || content.Size != file.Size {
		return errors.Join(errors.New("the new copy differs from the old"), err)
	}
	if slices.ContainsFunc(content.Stripes, func(s layout.Stripe) bool { return s.Margin(v.Readable) < intent.Shape.Tolerance() }) {
		return errors.New("a node was lost during the change")
	}
	old, err := catalog.Make(k.Catalog, func(tx *catalog.Tx) (old []catalog.Shard, err error) {
		if now, _ := tx.EntryByID(file.ID); now.Policy == file.Policy {
			old = tx.DropStripes(file.ID)
			err = tx.AddStripes(file.ID, content.Stripes)
		}
		return old, err
	})
	k.Recheck(old...)
	return err
}

// CheckContent checks a writer's word on what it has written under an intent.
// Otherwise one user could claim another's pieces.
func CheckContent(c layout.Content, intent layout.IntentID) error {
	var offset int64
	for _, s := range c.Stripes {
		ok := s.Offset == offset && layout.Shape{Code: s.Code, Copies: 1}.Valid() && len(s.Checksums) == s.Blocks() &&
			s.Size > 0 && s.Size <= int64(s.Data)*layout.MaxBlockSize && s.BlockSize(s.Data-1) > 0 &&
			s.Margin(func(layout.Piece) bool { return true }) >= 0
		for _, p := range s.Pieces {
			ok = ok && p.ID.Valid() && p.ID.Intent() == intent && p.Block >= 0 && p.Block < s.Blocks()
		}
		if offset += s.Size; !ok {
			return api.Invalid("the stripe at offset %d is not one that this upload could have written", s.Offset)
		}
	}
	if offset != c.Size || len(c.Head) > 4 || len(c.Digest) != 32 {
		return api.Invalid("the stripes do not make up the file")
	}
	return nil
}
