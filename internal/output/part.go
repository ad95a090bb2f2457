package output

import (
	"io"
	"os"
	"path/filepath"

	"github.com/motley/motley/internal/plan"
)

func partPath(stagingDir string, attempt plan.AttemptID) string {
	return filepath.Join(stagingDir, attempt.String())
}

// A Part is the file in which an attempt writes its lines.
type Part struct {
	file       *os.File
	durable    bool
	size, sent int64
}

// CreatePart creates an attempt's part.
func CreatePart(dest plan.Destination, attempt plan.AttemptID) (*Part, error) {
	f, err := os.Create(partPath(dest.Dir, attempt))
	return &Part{file: f, durable: dest.Durable}, err
}

// Write appends to the part. A durable one goes to the disk as it grows, which
// leaves the commit little to wait for.
func (p *Part) Write(text []byte) (int, error) {
	const writebackSize = 8 << 20
	n, err := p.file.Write(text)
	if p.size += int64(n); p.durable && p.size-p.sent >= writebackSize {
		startWriteback(p.file, p.sent, p.size-p.sent)
		p.sent = p.size
	}
	return n, err
}

// Close closes the part, and does not sync it.
func (p *Part) Close() error { return p.file.Close() }

// A Stream is output that will be written to W, once all of it exists.
type Stream struct {
	Staging string
	W       io.Writer
}

// Destination says where attempts create their parts.
func (s Stream) Destination() plan.Destination { return plan.Destination{Dir: s.Staging} }

// Commit writes out the parts that these attempts wrote, in order.
func (s Stream) Commit(parts []plan.AttemptID) error {
	for _, attempt := range parts {
		f, err := os.Open(partPath(s.Staging, attempt))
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
