package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/motley/motley/cmd/internal/rig"
)

// withRig gives use a new manager with some flags, and the word count's module. All that
// use starts under its context ends with it.
func (b *bench) withRig(ctx context.Context, name string, flags []string, use func(ctx context.Context, r *rig.Rig, module string) error) error {
	binary, module, err := b.build(ctx, "examples/wordcount")
	dir := filepath.Join(b.dir, name)
	if err = cmp.Or(err, os.RemoveAll(dir)); err != nil {
		return err
	}
	r, err := rig.Start(ctx, binary, dir, flags...)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	err = use(ctx, r, module)
	cancel()
	if r.Close(); err != nil {
		return fmt.Errorf("%w; the logs are in %s", err, dir)
	}
	return os.RemoveAll(dir)
}
