// Package starter writes a word count project that builds on its own: an
// example from the repository, with a copy of its SDK.
package starter

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Template says how to make a project in one language.
type Template struct {
	Main    string // the file to edit
	Prepare string // a command to run in the project first, or ""

	copies  []copying
	added   map[string]string // files that the repository has no use for
	renames []string          // pairs of how an example names its SDK, and how the project does
}

// A copying puts the files that match a pattern into a folder of the project.
type copying struct{ pattern, folder string }

var templates = map[string]Template{
	"go": {
		Main:    "main.go",
		copies:  []copying{{"examples/wordcount/*", "."}, {"sdk/*.go", "sdk"}, {"sdk/sdktest/*", "sdk/sdktest"}},
		added:   map[string]string{"go.mod": "module wordcount\n\ngo 1.26\n"},
		renames: []string{"github.com/motley/motley/", "wordcount/"},
	},
	"rust": {
		Main: "src/main.rs",
		copies: []copying{
			{"examples/wordcount-rust/Cargo.*", "."},
			{"examples/wordcount-rust/src/*", "src"},
			{"sdk/rust/Cargo.toml", "motley"},
			{"sdk/rust/src/*", "motley/src"},
		},
		renames: []string{"../../sdk/rust", "motley"},
	},
	"c": {
		Main:   "main.c",
		copies: []copying{{"examples/wordcount-c/*", "."}, {"sdk/c/motley.h", "."}},
	},
	"zig": {
		Main:   "main.zig",
		copies: []copying{{"examples/wordcount-zig/*", "."}, {"sdk/c/*", "."}},
	},
	"assemblyscript": {
		Main:    "assembly/index.ts",
		Prepare: "npm install",
		copies: []copying{
			{"package.json", "."},
			{"examples/wordcount-assemblyscript/*.json", "."},
			{"examples/wordcount-assemblyscript/assembly/*", "assembly"},
			{"sdk/assemblyscript/*", "assembly/motley"},
		},
		renames: []string{"../../node_modules/", "./node_modules/"},
	},
}

// Languages lists the languages that have a template.
func Languages() []string { return slices.Sorted(maps.Keys(templates)) }

// For returns the template for a language, and whether there is one.
func For(language string) (Template, bool) {
	t, ok := templates[language]
	return t, ok
}

// Write makes the project in dir, from the repository's files in sources. If
// one of its files is there already, it writes nothing.
func (t Template) Write(dir string, sources fs.FS) error {
	files, err := t.files(sources)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		switch _, err := os.Lstat(filepath.Join(dir, name)); {
		case err == nil:
			return fmt.Errorf("%s already exists, so nothing was written", filepath.Join(dir, name))
		case !errors.Is(err, fs.ErrNotExist):
			return err
		}
	}
	for _, name := range names {
		if err := create(filepath.Join(dir, name), files[name]); err != nil {
			return err
		}
	}
	return nil
}

// files returns the text of each of the project's files, by its path.
func (t Template) files(sources fs.FS) (map[string]string, error) {
	files, renamer := map[string]string{}, strings.NewReplacer(t.renames...)
	maps.Copy(files, t.added)
	for _, c := range t.copies {
		names, err := fs.Glob(sources, c.pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.DeleteFunc(names, isSDKTest) {
			text, err := fs.ReadFile(sources, name)
			if err != nil {
				return nil, err
			}
			files[path.Join(c.folder, path.Base(name))] = renamer.Replace(string(text))
		}
	}
	return files, nil
}

// isSDKTest tells the SDK's own tests, which need the rest of the repository.
func isSDKTest(name string) bool {
	return strings.HasPrefix(name, "sdk/") && strings.HasSuffix(name, "_test.go")
}

func create(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}
