// Package toolchain builds a folder of source code into a WebAssembly module,
// with the compiler that the user has installed.
package toolchain

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/motley/motley/internal/scratch"
	"github.com/motley/motley/internal/sysproc"
)

// keptBuilds is how many folders' last builds the cache keeps.
const keptBuilds = 40

// ErrNoProgram is the error for a folder that is in none of the languages.
var ErrNoProgram = errors.New("no program to build")

// A MissingError says what must be installed before a folder can be built.
type MissingError struct{ Problem, Remedy string }

func (e *MissingError) Error() string { return e.Problem + "; " + e.Remedy }

func notInstalled(language, remedy string) error {
	return &MissingError{"the folder is built with " + language + ", which is not installed", remedy}
}

// A language is told by the names of a folder's files.
type language struct {
	marks   []string // patterns
	compile func(build, context.Context) error
}

// languages are in order of precedence, as a project in one may have files in another.
var languages = []language{
	{[]string{"*.go"}, build.compileGo},
	{[]string{"Cargo.toml"}, build.compileCargo},
	{[]string{"main.rs"}, build.compileRust},
	{[]string{"build.zig"}, build.compileZigProject},
	{[]string{"main.zig"}, build.compileZig},
	{[]string{"asconfig.json"}, build.compileAssemblyScript},
	{slices.Concat(cSources, cppSources), build.compileC},
}

// Build returns the module built from the program in dir. It keeps the last
// build of each folder in cacheDir. If a tool is lacking, the error is a
// [*MissingError].
func Build(ctx context.Context, dir, cacheDir string) ([]byte, error) {
	b, err := newBuild(dir, cacheDir)
	if err != nil {
		return nil, err
	}
	language, err := b.language()
	if err != nil {
		return nil, err
	}
	scratch.Trim(cacheDir, keptBuilds)
	if err := os.MkdirAll(b.cache, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(b.cache, "lock"))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()

	if err := language.compile(b, ctx); err != nil {
		return nil, err
	}
	return os.ReadFile(b.module)
}

// A build turns the source in dir into module, which is in the folder cache.
type build struct {
	dir, cache, module string
	names              []string // of the files in dir
}

func newBuild(dir, cacheDir string) (build, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return build{}, err
	}
	cache, err := filepath.Abs(filepath.Join(cacheDir, fmt.Sprintf("%x", sha256.Sum256([]byte(dir)))))
	if err != nil {
		return build{}, err
	}
	b := build{dir: dir, cache: cache, module: filepath.Join(cache, "module.wasm")}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			b.names = append(b.names, entry.Name())
		}
	}
	return b, err
}

func (b build) language() (language, error) {
	var marks []string
	for _, l := range languages {
		if len(b.files(l.marks...)) > 0 {
			return l, nil
		}
		marks = append(marks, l.marks...)
	}
	return language{}, fmt.Errorf("%w: the folder has none of %s", ErrNoProgram, strings.Join(marks, ", "))
}

// files returns the folder's files that match any of patterns.
func (b build) files(patterns ...string) []string {
	var found []string
	for _, name := range b.names {
		if matchesAny(name, patterns) {
			found = append(found, name)
		}
	}
	return found
}

func matchesAny(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := filepath.Match(pattern, name)
		return matches
	})
}

// run runs a tool in the folder, with some more variables, and returns its output.
func (b build) run(ctx context.Context, command []string, env ...string) (string, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = b.dir
	cmd.Env = append(cmd.Environ(), env...)
	var output, messages bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &messages
	if err := sysproc.Run(cmd); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", stepName(command), err, bytes.TrimSpace(messages.Bytes()))
	}
	return strings.TrimSpace(output.String()), nil
}

// stepName is the tool, and its subcommand if it has one.
func stepName(command []string) string {
	if strings.HasPrefix(command[1], "-") {
		return filepath.Base(command[0])
	}
	return filepath.Base(command[0]) + " " + filepath.Base(command[1])
}

// keepModule copies a module from where a build tool left it.
func (b build) keepModule(path string) error {
	module, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(b.module, module, 0o600)
}

// wasiTargets are the present and the former name of WASI preview 1.
var wasiTargets = []string{"wasm32-wasip1", "wasm32-wasi"}

// installed returns every program called name on the PATH, since the first may
// lack a WebAssembly target that a later one has.
func installed(name string) []string {
	var found []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(path) && !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	return found
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
