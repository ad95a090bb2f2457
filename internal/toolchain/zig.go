package toolchain

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const (
	zigTarget = "wasm32-wasi"
	zigCPU    = "generic+simd128+bulk_memory"
)

// compileZig builds a program that has no build.zig.
func (b build) compileZig(ctx context.Context) error {
	version, err := b.zigVersion(ctx)
	if err != nil {
		return err
	}
	return b.runIfChanged(ctx, []string{
		"zig", "build-exe", "main.zig", "-I.", "-lc", "-target", zigTarget, "-mcpu", zigCPU, "-O", "ReleaseFast", "-fstrip",
		"--cache-dir", filepath.Join(b.cache, "zig"), "-femit-bin=" + b.module,
	}, version, folderFingerprint(b.dir))
}

// compileZigProject runs a build.zig that has the standard options.
func (b build) compileZigProject(ctx context.Context) error {
	if _, err := b.zigVersion(ctx); err != nil {
		return err
	}
	prefix := filepath.Join(b.cache, "zig-out")
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	_, err := b.run(ctx, []string{
		"zig", "build", "-Dtarget=" + zigTarget, "-Dcpu=" + zigCPU, "-Doptimize=ReleaseFast",
		"--cache-dir", filepath.Join(b.cache, "zig"), "--prefix", prefix,
	})
	if err != nil {
		return err
	}
	programs, _ := os.ReadDir(filepath.Join(prefix, "bin"))
	if len(programs) != 1 {
		return fmt.Errorf("zig build installed %d programs, and a job is exactly one", len(programs))
	}
	return b.keepModule(filepath.Join(prefix, "bin", programs[0].Name()))
}

func (b build) zigVersion(ctx context.Context) (string, error) {
	if _, err := exec.LookPath("zig"); err != nil {
		return "", notInstalled("Zig", "install Zig 0.15 from ziglang.org or conda-forge, and put zig on the PATH")
	}
	return b.run(ctx, []string{"zig", "version"})
}
