package toolchain

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	cSources   = []string{"*.c"}
	cppSources = []string{"*.cpp", "*.cc", "*.cxx"}

	// Bulk memory is left to the compiler: with it, clang 14 cannot compile a use of errno.
	cFlags = []string{
		"-O3", "-msimd128", "-fno-exceptions",
		"-D_WASI_EMULATED_PROCESS_CLOCKS", "-D_WASI_EMULATED_GETPID", "-D_WASI_EMULATED_SIGNAL", "-D_WASI_EMULATED_MMAN",
	}
	cLinkFlags = []string{
		"-lwasi-emulated-process-clocks", "-lwasi-emulated-getpid", "-lwasi-emulated-signal", "-lwasi-emulated-mman",
		// The stack is as large as a native program expects, and its overflow traps.
		"-Wl,-z,stack-size=8388608,--stack-first,--strip-debug",
	}
)

const wasiSDKRemedy = "or unpack wasi-sdk and set WASI_SDK_PATH"

func (b build) compileC(ctx context.Context) error {
	clang, err := b.findClang(ctx)
	if err != nil {
		return err
	}
	link := slices.Concat(cLinkFlags, []string{"-o", b.module})
	if len(b.files(cppSources...)) > 0 {
		if !b.clangHas(ctx, clang, "-print-file-name=libc++.a") {
			return &MissingError{
				clang[0] + " has no C++ library for WASI",
				"on Debian, install libc++-dev-wasm32, " + wasiSDKRemedy,
			}
		}
		link = append(link, "-lc++", "-lc++abi")
	}
	version, err := b.run(ctx, []string{clang[0], "--version"})
	if err != nil {
		return err
	}
	compile := slices.Concat(clang, cFlags)
	for _, name := range b.files(slices.Concat(cSources, cppSources)...) {
		compile = append(compile, "./"+name)
	}
	// The preprocessor's output has every header, wherever it lies.
	return b.runIfChanged(ctx, slices.Concat(compile, link), version, func() string {
		text, err := b.run(ctx, slices.Concat(compile, []string{"-E"}))
		if err != nil {
			return ""
		}
		return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
	})
}

// findClang returns a clang that can link for WASI, with the flags that make it.
func (b build) findClang(ctx context.Context) ([]string, error) {
	compilers := installed("clang")
	for _, sdk := range []string{"/opt/wasi-sdk", os.Getenv("WASI_SDK_PATH")} {
		if path, err := filepath.Abs(filepath.Join(sdk, "bin", "clang")); err == nil && sdk != "" && exists(path) {
			compilers = slices.Insert(compilers, 0, path)
		}
	}
	problem := notInstalled("clang", "on Debian, install clang, lld, wasi-libc and libclang-rt-dev-wasm32, "+wasiSDKRemedy)
	for _, compiler := range compilers {
		clang := b.withSysroot(ctx, compiler)
		switch {
		case clang == nil:
			problem = &MissingError{compiler + " has no WASI sysroot", "on Debian, install wasi-libc, or set WASI_SYSROOT, " + wasiSDKRemedy}
		case !b.clangHas(ctx, clang, "-print-libgcc-file-name"):
			problem = &MissingError{compiler + " has no runtime library for wasm32", "on Debian, install libclang-rt-dev-wasm32, " + wasiSDKRemedy}
		case !b.clangHas(ctx, clang, "-print-prog-name=wasm-ld"):
			problem = &MissingError{compiler + " has no wasm-ld", "install lld, " + wasiSDKRemedy}
		default:
			return clang, nil
		}
	}
	return nil, problem
}

// withSysroot returns compiler with the flags under which it finds WASI's libc, or nil.
func (b build) withSysroot(ctx context.Context, compiler string) []string {
	// wasi-sdk's clang knows its own sysroot. Then come those of Debian, Arch and Homebrew.
	sysroots := []string{"", "/usr", "/usr/share/wasi-sysroot", "/opt/homebrew/share/wasi-sysroot"}
	if chosen := os.Getenv("WASI_SYSROOT"); chosen != "" {
		sysroots = []string{chosen}
	}
	for _, sysroot := range sysroots {
		for _, target := range wasiTargets {
			clang := []string{compiler, "--target=" + target}
			if sysroot != "" {
				clang = append(clang, "--sysroot="+sysroot)
			}
			libc, err := b.run(ctx, slices.Concat(clang, []string{"-print-file-name=libc.a"}))
			if err == nil && strings.Contains(libc, target) {
				return clang
			}
		}
	}
	return nil
}

// clangHas reports whether the file that query asks clang about is there.
func (b build) clangHas(ctx context.Context, clang []string, query string) bool {
	path, err := b.run(ctx, slices.Concat(clang, []string{query}))
	return err == nil && filepath.IsAbs(path) && exists(path)
}
