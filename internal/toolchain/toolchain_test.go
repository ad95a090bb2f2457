package toolchain_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/motley/motley/internal/motleytest"
	"github.com/motley/motley/internal/toolchain"
)

// A project is a folder called job, and files beside it. One of them, edited,
// has the word VERSION, which ends up in the module as text.
type project struct {
	edited string
	files  motleytest.Files
}

const (
	cargoManifest = "[package]\nname = \"job\"\nversion = \"0.1.0\"\n"
	zigMain       = `pub fn main() void { @import("std").debug.print(@import("text.zig").text, .{}); }`
	zigBuild      = `pub fn build(b: *@import("std").Build) void {
		b.installArtifact(b.addExecutable(.{ .name = "job", .root_module = b.createModule(.{
			.root_source_file = b.path("src/main.zig"),
			.target = b.standardTargetOptions(.{}),
			.optimize = b.standardOptimizeOption(.{}),
			.strip = true,
		}) }));
	}`
)

var projects = map[string]project{
	"go": {"job/main.go", motleytest.Files{"job/go.mod": "module job", "job/main.go": `package main; func main() { println("VERSION") }`}},
	"cargo": {"text.rs", motleytest.Files{
		"job/Cargo.toml":  cargoManifest,
		"job/src/main.rs": `fn main() { println!("{}", include!("../../text.rs")) }`,
		"text.rs":         `"VERSION"`,
	}},
	"rustc": {"job/text.rs", motleytest.Files{
		"job/main.rs": `mod text; fn main() { println!("{}", text::TEXT) }`,
		"job/text.rs": `pub const TEXT: &str = "VERSION";`,
	}},
	"rustc with a file outside": {"text", motleytest.Files{
		"job/main.rs": `fn main() { println!("{}", include_str!("../text")) }`,
		"text":        "VERSION",
	}},
	"c and c++": {"text.h", motleytest.Files{
		"job/main.c":    "#include \"../text.h\"\nvoid show(const char *new);\nint main(void) { show(TEXT); }",
		"job/-show.cpp": "#include <cstdio>\nextern \"C\" void show(const char *text) { delete new int(std::puts(text)); }",
		"text.h":        `#define TEXT "VERSION"`,
	}},
	"zig": {"job/text.zig", motleytest.Files{"job/main.zig": zigMain, "job/text.zig": `pub const text = "VERSION";`}},
	"zig build": {"job/src/text.zig", motleytest.Files{
		"job/build.zig": zigBuild, "job/src/main.zig": zigMain, "job/src/text.zig": `pub const text = "VERSION";`,
	}},
	"assemblyscript": {"job/text.ts", motleytest.Files{
		"job/asconfig.json": `{"entries": ["index.ts"]}`,
		"job/index.ts":      `export { text } from "./text";`,
		"job/text.ts":       `export const text = "VERSION";`,
	}},
}

func TestBuildFollowsTheSource(t *testing.T) {
	root, err := motleytest.Checkout()
	if err != nil {
		t.Fatal(err)
	}
	for name, p := range projects {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, cache := filepath.Join(t.TempDir(), "with space"), t.TempDir()
			p.files.Write(t, dir)
			if err := os.Symlink(filepath.Join(root, "node_modules"), filepath.Join(dir, "node_modules")); err != nil {
				t.Fatal(err)
			}
			// Each version has the size of the last, and an older time, as after cp -p.
			modified := time.Unix(1e9, 0)
			build := func(version string) ([]byte, error) {
				motleytest.Files{p.edited: strings.ReplaceAll(p.files[p.edited], "VERSION", version)}.Write(t, dir)
				modified = modified.Add(-time.Hour)
				if err := os.Chtimes(filepath.Join(dir, p.edited), time.Time{}, modified); err != nil {
					t.Fatal(err)
				}
				return toolchain.Build(t.Context(), filepath.Join(dir, "job"), cache)
			}
			for _, version := range []string{"the former version", "the latter version"} {
				module, err := build(version)
				motleytest.SkipIfMissing(t, err)
				// AssemblyScript's strings are UTF-16.
				if err != nil || !bytes.Contains(bytes.ReplaceAll(module, []byte{0}, nil), []byte(version)) {
					t.Fatalf("%s was not built: %v", version, err)
				}
			}
			entries, _ := os.ReadDir(filepath.Join(dir, "job"))
			for _, entry := range entries {
				if name := entry.Name(); p.files["job/"+name] == "" && name != "src" && name != "Cargo.lock" {
					t.Errorf("the build left %s in the folder", name)
				}
			}
		})
	}
}

func TestAnUnchangedFolderIsNotCompiledAgain(t *testing.T) {
	for _, example := range []string{"wordcount-c", "wordcount-zig", "wordcount-assemblyscript", "streaming-rust/map"} {
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			cache := t.TempDir()
			compiledAt := func() time.Time {
				_, err := toolchain.Build(t.Context(), "../../examples/"+example, cache)
				motleytest.SkipIfMissing(t, err)
				modules, _ := filepath.Glob(filepath.Join(cache, "*", "module.wasm"))
				if err != nil || len(modules) != 1 {
					t.Fatalf("got %v, %v", modules, err)
				}
				info, err := os.Stat(modules[0])
				if err != nil {
					t.Fatal(err)
				}
				return info.ModTime()
			}
			if first := compiledAt(); !compiledAt().Equal(first) {
				t.Error("the module was written twice")
			}
		})
	}
}

func TestMistakesAreShown(t *testing.T) {
	for want, files := range map[string]motleytest.Files{
		"undefined: oops":       {"go.mod": "module job", "main.go": "package main; func main() { oops }"},
		"one main package":      {"go.mod": "module job", "main.go": "package library"},
		"undeclared identifier": {"main.c": "int main(void) { return oops; }"},
		"cannot find value":     {"Cargo.toml": cargoManifest, "src/main.rs": "fn main() { oops }"},
		"built 0 programs":      {"Cargo.toml": cargoManifest, "src/lib.rs": ""},
		"no program to build":   {"notes.txt": ""},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			_, err := toolchain.Build(t.Context(), motleytest.Folder(t, files), t.TempDir())
			motleytest.SkipIfMissing(t, err)
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

// fakeClang finds only the files whose queries match the shell pattern found, for the newer target.
func fakeClang(found string) string {
	return `case "$*" in *wasm32-wasip1*` + found + `) echo "${0%/*}/wasm32-wasip1";; *) echo unknown;; esac`
}

func TestAMissingToolIsNamed(t *testing.T) {
	if _, err := exec.LookPath("/opt/wasi-sdk/bin/clang"); err == nil {
		t.Skip("wasi-sdk is installed where no setting hides it")
	}
	for _, test := range []struct{ file, tool, script, want string }{
		{"main.go", "", "", "Go, which is not installed"},
		{"Cargo.toml", "", "", "Rust, which is not installed"},
		{"main.rs", "rustc", "echo /nowhere", "rustup target add wasm32-wasip1"},
		{"Cargo.toml", "rustc", `echo "${0%/*}"`, "cargo, which is not installed"},
		{"main.zig", "", "", "Zig, which is not installed"},
		{"build.zig", "", "", "Zig, which is not installed"},
		{"asconfig.json", "", "", "Node.js, which is not installed"},
		{"asconfig.json", "node", "", "asc, is not installed; run npm install"},
		{"main.c", "", "", "clang, which is not installed"},
		{"main.c", "clang", fakeClang("nothing"), "no WASI sysroot"},
		{"main.c", "clang", fakeClang("libc.a"), "libclang-rt-dev-wasm32"},
		{"main.c", "clang", fakeClang("libc.a|*libgcc*"), "install lld"},
		{"main.cpp", "clang", fakeClang("libc.a|*libgcc*|*wasm-ld"), "libc++-dev-wasm32"},
	} {
		tools := motleytest.Folder(t, motleytest.Files{"wasm32-wasip1": "", "libstd-0.rlib": ""})
		if test.tool != "" {
			if err := os.WriteFile(filepath.Join(tools, test.tool), []byte("#!/bin/sh\n"+test.script), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		t.Setenv("PATH", tools)
		t.Setenv("WASI_SDK_PATH", "")
		_, err := toolchain.Build(t.Context(), motleytest.Folder(t, motleytest.Files{test.file: ""}), t.TempDir())
		if _, missing := errors.AsType[*toolchain.MissingError](err); !missing || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.file, err, test.want)
		}
	}
}
