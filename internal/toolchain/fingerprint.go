package toolchain

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A fingerprint changes whenever what a compiler would read does. It is empty
// if that cannot be known.
type fingerprint func() string

// runIfChanged runs a compiler that has no cache of its own, unless the module
// was built by the same command from the same sources.
func (b build) runIfChanged(ctx context.Context, command []string, version string, sources fingerprint) error {
	before, stampPath := sources(), filepath.Join(b.cache, "stamp")
	stamp := func() string { return fmt.Sprintf("%q\n%s\n%s\n%s\n", command, version, before, fileDigest(b.module)) }
	if last, err := os.ReadFile(stampPath); err == nil && string(last) == stamp() {
		return nil
	}
	if _, err := b.run(ctx, command); err != nil {
		return err
	}
	// After an edit during the build, the module may be of either version.
	if before == "" || sources() != before {
		return nil
	}
	return os.WriteFile(stampPath, []byte(stamp()), 0o600)
}

var (
	sourceFiles = []string{"*.rs", "*.zig", "*.zon", "*.h", "*.c", "*.ts", "*.json"}
	notSources  = []string{".git", ".zig-cache"}

	// outsidePath finds what may name a file that is not below the source that names it.
	outsidePath = regexp.MustCompile(`["'<](\./)*\.\./|(?i:from|import|include\w*|path|extends)\W*["'<]/`)

	// packagePath leads to npm's packages, which a fingerprint covers wherever they are.
	packagePath = regexp.MustCompile(`(\.\./)+node_modules/`)

	errOutside = errors.New("a source may name a file outside the folder")
)

// folderFingerprint covers the files in and below dirs, through links.
func folderFingerprint(dirs ...string) fingerprint {
	return func() string {
		hash := sha256.New()
		for _, dir := range dirs {
			if describeTree(hash, dir, nil) != nil {
				return ""
			}
		}
		return fmt.Sprintf("%x", hash.Sum(nil))
	}
}

func describeTree(w io.Writer, path string, parents []fs.FileInfo) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist): // a broken link
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		return describeFile(w, path, info)
	case slices.Contains(notSources, info.Name()),
		slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := describeTree(w, filepath.Join(path, entry.Name()), append(parents, info)); err != nil {
			return err
		}
	}
	return nil
}

// maxReadBytes bounds what is read of a file that is not source: it may be the job's input.
const maxReadBytes = 64 << 10

func describeFile(w io.Writer, path string, info fs.FileInfo) error {
	isSource := matchesAny(info.Name(), sourceFiles)
	isPackage := strings.Contains(path, "/node_modules/")
	if !info.Mode().IsRegular() || (!isSource || isPackage) && info.Size() > maxReadBytes {
		fmt.Fprintf(w, "%q %d %d\n", path, info.Size(), info.ModTime().UnixNano())
		return nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if isSource && !isPackage && outsidePath.Match(packagePath.ReplaceAll(text, nil)) {
		return errOutside
	}
	fmt.Fprintf(w, "%q %x\n", path, sha256.Sum256(text))
	return nil
}

func fileDigest(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(text))
}
