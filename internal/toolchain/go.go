package toolchain

import (
	"context"
	"errors"
	"os/exec"
)

func (b build) compileGo(ctx context.Context) error {
	// Given its last build, go skips linking.
	_, err := b.run(ctx, []string{"go", "build", "-buildmode=exe", "-buildvcs=false", "-trimpath", "-o", b.module, "."},
		"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	if errors.Is(err, exec.ErrNotFound) {
		return notInstalled("Go", "install it, or name a .wasm file")
	}
	return err
}
