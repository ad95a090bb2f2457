// Package input finds a job's input files, cuts them into splits and reads the
// records of a split: lines, or the rows of CSV, JSON Lines or whole files.
//
// Whatever the split size, every record is read exactly once: a split owns the
// records that start in it, and reads on past its end to finish the last.
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/motley/motley/internal/layout"
)

// A File is one input as it was when the job was planned.
type File struct {
	Name    string // as the user knows it
	Path    string
	Size    int64
	ModTime int64 // in Unix nanoseconds

	Stored layout.FileID // in place of Path, for a file in a cluster
	ETag   string        `cbor:",omitempty"` // of an object, whose Path is its URL

	// A workflow knows its files by their contents. Changed is when the inode last did,
	// which unlike ModTime cannot be set back.
	Digest  string `cbor:",omitempty"`
	Changed int64  `cbor:",omitempty"`

	Source int `cbor:",omitempty"` // which of the job's inputs it belongs to
}

// Remote reports whether f is not on this machine's disks.
func (f File) Remote() bool { return f.Stored != 0 || f.ETag != "" }

// List returns the files that each pattern names, in order, without the empty
// ones. A pattern is a file, a folder, a glob, or "-" for stdin. Inputs that
// can be read only once are copied into spoolDir.
func List(patterns []string, stdin io.Reader, spoolDir string) ([]File, error) {
	l := lister{stdin: stdin, spoolDir: spoolDir}
	for _, pattern := range patterns {
		if err := l.addPattern(pattern); err != nil {
			return nil, err
		}
	}
	return l.files, nil
}

// Matches is [List] for files that are wanted in themselves, even if they are empty.
func Matches(pattern string) ([]File, error) {
	l := lister{withEmpty: true}
	if _, err := os.Stat(pattern); err != nil && IsGlob(pattern) {
		err = l.addGlob(pattern)
		return l.files, err
	}
	err := l.add(pattern, nil)
	return l.files, err
}

// Tree returns every file at or below a path, the hidden and empty ones too.
func Tree(path string) ([]File, error) {
	l := lister{withEmpty: true, withHidden: true}
	err := l.add(path, nil)
	return l.files, err
}

type lister struct {
	withEmpty, withHidden bool

	stdin    io.Reader
	spoolDir string
	files    []File
}

func (l *lister) addPattern(pattern string) error {
	if pattern == "-" {
		return l.spool("standard input", l.stdin)
	}
	info, err := os.Stat(pattern)
	switch {
	case err != nil && IsGlob(pattern):
		return l.addGlob(pattern)
	case err != nil:
		return inputError(pattern, err)
	case info.IsDir() || info.Mode().IsRegular() && info.Size() > 0:
		return l.add(pattern, nil)
	}
	// Pipes have no size, and files such as those in /proc claim to have none.
	f, err := os.Open(pattern)
	if err != nil {
		return inputError(pattern, err)
	}
	defer f.Close()
	return l.spool(pattern, f)
}

// IsGlob reports whether a name that does not exist is taken for a glob.
func IsGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?[{") }

func (l *lister) addGlob(pattern string) error {
	base, glob := doublestar.SplitPattern(pattern)
	matches, err := doublestar.Glob(os.DirFS(base), glob, doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow())
	if err != nil {
		return inputError(pattern, err)
	}
	slices.Sort(matches)
	added := map[string]bool{}
	for _, match := range matches {
		if covered(match, added) {
			continue
		}
		added[match] = true
		if err := l.add(filepath.Join(base, match), nil); err != nil {
			return err
		}
	}
	if len(added) == 0 {
		return fmt.Errorf("input %s: no file matches", pattern)
	}
	return nil
}

// covered reports whether a glob's match, or a folder above it, is hidden or
// has been added already.
func covered(match string, added map[string]bool) bool {
	for ; match != "."; match = filepath.Dir(match) {
		if added[match] || Hidden(filepath.Base(match)) {
			return true
		}
	}
	return added["."]
}

// Hidden reports whether folders and globs skip a name.
func Hidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

// add adds a file, or the files below a folder that lies inside parents.
func (l *lister) add(name string, parents []fs.FileInfo) error {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return inputError(name, err)
	case info.Mode().IsRegular():
		l.addFile(name, name, info)
		return nil
	case !info.IsDir():
		return fmt.Errorf("input %s: not a regular file", name)
	case slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return fmt.Errorf("input %s: links to a folder that contains it", name)
	}
	entries, err := os.ReadDir(name)
	if err != nil {
		return inputError(name, err)
	}
	for _, entry := range entries {
		if Hidden(entry.Name()) && !l.withHidden {
			continue
		}
		// Join would clean the name, and so misread a ".." after a link.
		if err := l.add(strings.TrimSuffix(name, "/")+"/"+entry.Name(), append(parents, info)); err != nil {
			return err
		}
	}
	return nil
}

func (l *lister) addFile(name, path string, info fs.FileInfo) {
	if info.Size() > 0 || l.withEmpty {
		l.files = append(l.files, File{Name: name, Path: path, Size: info.Size(), ModTime: info.ModTime().UnixNano()})
	}
}

func (l *lister) spool(name string, r io.Reader) error {
	f, err := os.CreateTemp(l.spoolDir, "spool-")
	if err != nil {
		return fmt.Errorf("spool %s: %w", name, err)
	}
	_, copyErr := io.Copy(f, r)
	info, statErr := f.Stat()
	if err := errors.Join(copyErr, statErr, f.Close()); err != nil {
		return fmt.Errorf("spool %s: %w", name, err)
	}
	l.addFile(name, f.Name(), info)
	return nil
}

// inputError names the input once, and not the system call.
func inputError(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("input %s: %w", name, err)
}
