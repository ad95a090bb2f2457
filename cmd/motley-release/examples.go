package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/motley/motley/internal/toolchain"
)

// stageExamples stages examples/ with each folder that is a program replaced by its
// module. It leaves out those whose compiler is not installed.
func stageExamples(ctx context.Context, stage string) error {
	root, err := syscall.Getwd() // with no links in it, as cargo sees it
	if err != nil {
		return err
	}
	if err := toolchain.TrimCargoPaths(root); err != nil {
		return err
	}
	cache, err := os.MkdirTemp("", "motley-builds")
	if err != nil {
		return err
	}
	defer os.RemoveAll(cache)
	log.Println("building the examples")
	return filepath.WalkDir("examples", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata":
			return filepath.SkipDir
		case path == "examples" || filepath.Ext(path) == ".go" || filepath.Ext(path) == ".wasm": // tests, and stray builds
			return nil
		case entry.Name() == "flow.yaml":
			return stageFlow(path, stage)
		case !entry.IsDir():
			return copyFile(path, stage)
		}
		return stageProgram(ctx, path, stage, cache)
	})
}

// stageProgram returns [filepath.SkipDir] if dir is a program, and nil if it is some other folder.
func stageProgram(ctx context.Context, dir, stage, cache string) error {
	module, err := toolchain.Build(ctx, dir, cache)
	if _, missing := errors.AsType[*toolchain.MissingError](err); missing {
		log.Printf("leaving out %s: %v", dir, err)
		return filepath.SkipDir
	} else if errors.Is(err, toolchain.ErrNoProgram) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	if err := writeFile(filepath.Join(stage, dir+".wasm"), module); err != nil {
		return err
	}
	return filepath.SkipDir
}

// programFolder is how the example workflows name their programs, and nothing else.
var programFolder = regexp.MustCompile(`: \./[\w-]+`)

// stageFlow makes a workflow name the modules that replace its folders.
func stageFlow(path, stage string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(stage, path), programFolder.ReplaceAll(text, []byte("$0.wasm")))
}
