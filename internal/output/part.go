package output

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/motley/motley/internal/plan"
)

// PartPath returns where an attempt's part waits to be committed.
func PartPath(stagingDir string, attempt plan.AttemptID) string {
	return filepath.Join(stagingDir, attempt.String())
}

// MadePath returns where a file that an attempt's guest has made waits beside the part.
func MadePath(stagingDir string, attempt plan.AttemptID, number int) string {
	return fmt.Sprint(PartPath(stagingDir, attempt), "-", number)
}

// A Stream is output that will be written to W, once all of it exists.
type Stream struct {
	Staging string
	W       io.Writer
}

// StagingDir returns the folder in which attempts create their parts.
func (s Stream) StagingDir() string { return s.Staging }

// Expect does nothing: no part is written out until all are complete.
func (Stream) Expect(plan.AttemptID) {}

// Commit writes out the parts that these attempts wrote, in order.
func (s Stream) Commit(parts []plan.AttemptID) error {
	for _, attempt := range parts {
		f, err := os.Open(PartPath(s.Staging, attempt))
		if err != nil {
			return err
		}
		_, err = io.Copy(s.W, f)
		f.Close()
		if err != nil {
			return err
		}
	}
	return nil
}
