package output

import (
	"cmp"
	"sync"

	"github.com/motley/motley/internal/durable"
)

// maxSyncs is how many syncs run at once. A file system commits them together.
const maxSyncs = 32

// A syncer syncs each file that it is given once, in the background.
type syncer struct {
	mu      sync.Mutex
	added   map[string]bool
	queue   []string
	running int
	err     error // kept, because a second sync would not report it again
	done    sync.WaitGroup
}

func (s *syncer) add(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.added[path] {
		return
	}
	if s.added == nil {
		s.added = map[string]bool{}
	}
	s.added[path], s.queue = true, append(s.queue, path)
	if s.running < maxSyncs {
		s.running++
		s.done.Go(s.work)
	}
}

func (s *syncer) work() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.queue) > 0 {
		path := s.queue[0]
		s.queue = s.queue[1:]
		s.mu.Unlock()
		err := durable.Sync(path)
		s.mu.Lock()
		s.err = cmp.Or(s.err, err)
	}
	s.running--
}

// wait returns once every file is synced. None may be added meanwhile.
func (s *syncer) wait() error {
	s.done.Wait()
	return s.err
}
