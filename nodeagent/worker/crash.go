package worker

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
)

// A crashLog keeps the start of a worker's own standard error, where Go's
// runtime says why it gave up.
type crashLog struct{ text []byte }

func (c *crashLog) Write(p []byte) (int, error) {
	const most = 4 << 10
	c.text = append(c.text, p[:min(len(p), most-len(c.text))]...)
	return len(p), nil
}

func (c *crashLog) firstLine() []byte {
	line, _, _ := bytes.Cut(c.text, []byte("\n"))
	return line
}

// outOfMemory reports whether the kernel refused memory to the runtime, wazero or the race detector.
func (c *crashLog) outOfMemory() bool {
	return regexp.MustCompile(`out of memory|cannot allocate memory|failed to allocate`).Match(c.firstLine())
}

func (c *crashLog) panicked() bool { return bytes.HasPrefix(c.text, []byte("panic: ")) }

func (c *crashLog) explain(exit error) string {
	cause := fmt.Sprintf("the worker process died (%v)", cmp.Or(exit, errors.New("exit status 0")))
	if line := c.firstLine(); len(line) > 0 {
		cause += ": " + string(line)
	}
	return cause
}
