// Package output makes a job's result appear whole or not at all.
//
// Attempts write parts to a staging folder, where each is synced once complete.
// When the job has succeeded, the parts that count are gathered, and one rename
// publishes them.
package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/motley/motley/internal/durable"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/scratch"
)

// SuccessMark is the empty file that marks a folder as a job's whole output.
const SuccessMark = "_SUCCESS"

// A Folder is output that will become a folder of parts.
type Folder struct {
	name      string // as the user gave it
	path      string
	extension string // of the parts
	overwrite bool
	staging   string
	syncs     syncer
	others    []string
}

// NewFolder prepares to write the folder at name. If there is one already, it
// must be an earlier job's output, and overwrite must be set.
func NewFolder(name, extension string, overwrite bool, dir *scratch.Dir) (*Folder, error) {
	f := &Folder{name: name, extension: extension, overwrite: overwrite}
	if err := f.prepare(dir); err != nil {
		return nil, fmt.Errorf("output %s: %w", name, err)
	}
	return f, nil
}

func (f *Folder) prepare(dir *scratch.Dir) (err error) {
	if f.path, err = filepath.Abs(f.name); err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(f.path); err == nil {
		f.path = target
	}
	if _, err := f.replaces(); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o777); err != nil {
		return err
	}
	f.staging, err = dir.Beside(filepath.Dir(f.path))
	return err
}

// CheckFolder says why not even --overwrite would let an output be written at name.
func CheckFolder(name string) error {
	if _, err := (&Folder{path: name, overwrite: true}).replaces(); err != nil {
		return fmt.Errorf("output %s: %w", name, err)
	}
	return nil
}

// replaces reports whether there is an earlier output that may be replaced.
func (f *Folder) replaces() (bool, error) {
	if _, err := os.Lstat(f.path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	mark, err := os.Lstat(filepath.Join(f.path, SuccessMark))
	return true, CheckReplace(err == nil && mark.Mode().IsRegular(), f.overwrite)
}

var errExists = errors.New("already exists; --overwrite would replace it")

// ExplainKept adds to the refusal to replace a workflow's output that nothing has been lost.
func ExplainKept(err error) error {
	if err != nil && strings.HasSuffix(err.Error(), errExists.Error()) {
		return fmt.Errorf("%w (it differs from this run's result, which is kept, so a second run will be quick)", err)
	}
	return err
}

// CheckReplace says why something that exists may not be replaced by a job's output.
func CheckReplace(hasSuccessMark, overwrite bool) error {
	switch {
	case !hasSuccessMark:
		return errors.New("already exists, and holds no " + SuccessMark + " file, so even --overwrite will not replace it")
	case !overwrite:
		return errExists
	}
	return nil
}

// PartName names one of so many parts. All are as wide as the last, so that they
// sort in order.
func PartName(index, parts int) string {
	return fmt.Sprintf("part-%0*d", max(5, len(strconv.Itoa(parts-1))), index)
}

// StagingDir returns the folder in which attempts create their parts.
func (f *Folder) StagingDir() string { return f.staging }

// Expect says that attempt's part is complete, and likely to be committed. It
// does not block.
func (f *Folder) Expect(attempt plan.AttemptID) { f.syncs.add(PartPath(f.staging, attempt)) }

// Add returns where to write a file that is to be published beside the parts.
func (f *Folder) Add(name string) string {
	f.others = append(f.others, name)
	return filepath.Join(f.staging, "result", name)
}

// Commit publishes the parts that these attempts wrote, durably.
func (f *Folder) Commit(parts []plan.AttemptID) error {
	// Attempts that do not count cannot reach into this folder.
	result := filepath.Join(f.staging, "result")
	err := f.gather(parts, result)
	if err == nil {
		err = f.publish(result)
	}
	if err != nil {
		return fmt.Errorf("output %s: %w", f.name, err)
	}
	return nil
}

func (f *Folder) gather(parts []plan.AttemptID, result string) error {
	for _, attempt := range parts {
		f.Expect(attempt)
	}
	for _, name := range f.others {
		for ; name != "."; name = filepath.Dir(name) {
			f.syncs.add(filepath.Join(result, name))
		}
	}
	if err := f.syncs.wait(); err != nil {
		return err
	}
	if err := os.MkdirAll(result, 0o777); err != nil {
		return err
	}
	for i, attempt := range parts {
		if err := os.Rename(PartPath(f.staging, attempt), filepath.Join(result, PartName(i, len(parts))+f.extension)); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(result, SuccessMark), nil, 0o666); err != nil {
		return err
	}
	return durable.Sync(result)
}

func (f *Folder) publish(result string) error {
	replace, err := f.replaces() // again, since the job may have been long
	if err != nil {
		return err
	}
	if !replace {
		err = os.Rename(result, f.path)
	} else if exchange(result, f.path) != nil {
		err = f.replaceInSteps(result)
	}
	if err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(f.path))
}

// replaceInSteps is for file systems that cannot exchange two names. A crash
// between its steps leaves the old output under a name that is never swept.
func (f *Folder) replaceInSteps(result string) error {
	old := fmt.Sprintf("%s.replaced-%d", f.path, os.Getpid())
	if err := os.Rename(f.path, old); err != nil {
		return err
	}
	if err := os.Rename(result, f.path); err != nil {
		return errors.Join(err, os.Rename(old, f.path))
	}
	return os.Rename(old, result)
}
