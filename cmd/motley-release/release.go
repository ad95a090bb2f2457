package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	// nfpm is run at this version, which keeps its modules out of go.mod.
	nfpm      = "github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.45.2"
	debConfig = "packaging/nfpm.yaml"

	versionSymbol = "github.com/motley/motley/internal/version.release"
)

// A release is put together in the folder stage, which is laid out as an archive is.
type release struct {
	stamp
	stage, output string
	written       []string // paths in output
}

// stageShared stages what every platform gets.
func (r *release) stageShared(ctx context.Context) error {
	err := errors.Join(
		os.MkdirAll(r.output, 0o777),
		os.CopyFS(filepath.Join(r.stage, "docs"), os.DirFS("docs")),
		copyFile("README.md", r.stage),
		copyFile("CHANGELOG.md", r.stage))
	if err != nil {
		return err
	}
	return stageExamples(ctx, r.stage)
}

// pack writes one platform's archive and, for Linux, its package.
func (r *release) pack(ctx context.Context, system, arch string) error {
	// These settings override the builder's own, so that the binary runs on any such machine.
	target := []string{"GOOS=" + system, "GOARCH=" + arch, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0"}
	_, err := tool(ctx, target, "go", "build", "-trimpath", "-buildvcs=false",
		"-ldflags=-s -w -X "+versionSymbol+"="+r.version, "-o", filepath.Join(r.stage, "motley"), "./cmd/motley")
	if err != nil {
		return err
	}
	base := "motley_" + strings.TrimPrefix(r.version, "v")
	name := base + "_" + system + "_" + arch
	if err := writeArchive(r.add(name+".tar.gz"), name, os.DirFS(r.stage), r.time); err != nil || system != "linux" {
		return err
	}
	settings := []string{"VERSION=" + r.version, "ARCH=" + arch, "STAGE=" + r.stage, fmt.Sprint("SOURCE_DATE_EPOCH=", r.time.Unix())}
	_, err = tool(ctx, settings, "go", "run", nfpm, "package", "--config", debConfig, "--target", r.add(base+"_"+arch+".deb"))
	return err
}

// add returns the path for another of the release's files.
func (r *release) add(name string) string {
	path := filepath.Join(r.output, name)
	log.Println("writing", path)
	r.written = append(r.written, path)
	return path
}

// writeChecksums writes them as sha256sum does.
func (r *release) writeChecksums() error {
	var sums []byte
	for _, path := range r.written {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), filepath.Base(path))
	}
	return os.WriteFile(r.add("SHA256SUMS"), sums, 0o666)
}

// tool runs a program with some more variables, and returns its output.
func tool(ctx context.Context, env []string, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	var messages bytes.Buffer
	cmd.Env, cmd.Stderr = append(cmd.Environ(), env...), &messages
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, output, &messages)
	}
	return strings.TrimSpace(string(output)), nil
}

// copyFile copies a file of the checkout to the same path in the stage.
func copyFile(path, stage string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(stage, path), data)
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o666)
}
