package worker

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/motley/motley/internal/digest"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/record"
	"github.com/motley/motley/internal/scratch"
	"github.com/motley/motley/internal/shuffle"
)

// A store gives one attempt its files. Each output is named after its attempt,
// so none is ever read before the manager has accepted it.
type store struct {
	req     *Request
	server  *server
	tray    *tray
	made    map[string]int // the numbers of the files that it has kept, by path
	closers []io.Closer
}

func (s *store) OpenFile(p input.Piece) (input.Handle, error) {
	id := fileID{Kind: pieceFile, Index: slices.Index(s.tray.pieces, p)}
	if p.Remote() {
		return fed{s.server, call{Index: id.Index}}, nil
	}
	var ahead func() []fileID
	if number, made := s.made[p.Path]; made {
		id = fileID{Kind: madeFile, Index: number}
	} else if split := s.req.split(); id.Index < len(split) { // which, unlike named files, is read in order
		ahead = following(id, len(split), func(i int) bool { return split[i].Remote() })
	}
	f, err := s.tray.open(id, ahead)
	if err != nil {
		return nil, err
	}
	return input.Opened(f, p.File), nil
}

// following returns a function that lists the next local files after id, of so many.
func following(id fileID, count int, remote func(index int) bool) func() []fileID {
	return func() (ids []fileID) {
		for next := id; next.Index+1 < count && len(ids)+1 < mostAtOnce; {
			if next.Index++; !remote(next.Index) {
				ids = append(ids, next)
			}
		}
		return ids
	}
}

func (s *store) CreatePart() (io.Writer, error) { return s.createOutput() }

func (s *store) CreateShuffle() (shuffle.File, error) { return s.createOutput() }

func (s *store) createOutput() (*os.File, error) {
	f, err := s.tray.open(fileID{Kind: newOutputFile}, nil)
	return f, s.own(f, err)
}

func (s *store) KeepFile(number int, contents io.Reader) (input.File, error) {
	f, err := s.tray.open(fileID{Kind: newMadeFile, Index: number}, nil)
	if err != nil {
		return input.File{}, err
	}
	sum, err := digest.Of(io.TeeReader(contents, f))
	info, statErr := f.Stat()
	if err := cmp.Or(err, statErr, f.Close()); err != nil {
		return input.File{}, err
	}
	s.made[f.Name()] = number
	return input.File{Path: f.Name(), Size: info.Size(), ModTime: info.ModTime().UnixNano(), Digest: sum}, nil
}

func (s *store) CreateSpill() (shuffle.File, error) {
	f, err := scratch.CreateNameless(s.server.Home)
	return f, s.own(f, err)
}

func (s *store) OpenShuffle(from plan.StageID, partition int) record.Source {
	r := &shuffleReader{store: s, from: from, partition: partition, current: record.Batches()}
	r.remote = shuffle.NewReceiver(fed{s.server, call{Shuffle: true, Index: int(from)}})
	s.closers = append(s.closers, r)
	return r
}

// own makes the store close c, unless opening it failed with err.
func (s *store) own(c io.Closer, err error) error {
	if err == nil {
		s.closers = append(s.closers, c)
	}
	return err
}

// close closes the attempt's files, and returns its first error.
func (s *store) close(err error) error {
	for _, c := range s.closers {
		err = cmp.Or(err, c.Close())
	}
	return err
}

// A lostInputError reports another attempt's output as missing or damaged.
type lostInputError struct {
	attempt plan.AttemptID
	cause   error
}

func (e lostInputError) Error() string {
	return fmt.Sprintf("read the output of attempt %s: %v", e.attempt, e.cause)
}

// A shuffleReader reads one partition of each output of a stage in turn, with
// few files open at a time.
type shuffleReader struct {
	store     *store
	from      plan.StageID
	partition int

	next    int // the task whose output comes next
	attempt plan.AttemptID
	file    *os.File
	local   shuffle.Reader
	remote  *shuffle.Receiver
	current record.Source
}

func (r *shuffleReader) Next() (record.Batch, error) {
	for {
		b, err := r.current.Next()
		if errors.Is(err, io.EOF) {
			if r.next == len(r.store.req.Sources[r.from].Attempts) {
				return nil, io.EOF
			}
			if err = r.openNext(); err == nil {
				continue
			}
		}
		_, unfetched := errors.AsType[feedError](err)
		if unfetched || errors.Is(err, fs.ErrNotExist) || errors.Is(err, shuffle.ErrDamaged) || errors.Is(err, unix.EIO) {
			return nil, lostInputError{r.attempt, err}
		}
		return b, err
	}
}

func (r *shuffleReader) openNext() (err error) {
	if err := r.Close(); err != nil {
		return err
	}
	req, id := r.store.req, fileID{Kind: shuffleFile, Stage: r.from, Index: r.next}
	remote := req.Sources[r.from].Remote
	r.attempt = req.attemptOf(r.from, r.next)
	if req.Task.Work.Kind == plan.Reduce {
		r.store.server.board.setFraction(fetching * float64(r.next) / float64(len(remote)))
	}
	if r.next++; remote[id.Index] {
		r.current = r.remote
		return nil
	}
	r.current = &r.local
	if r.file, err = r.store.tray.open(id, following(id, len(remote), func(i int) bool { return remote[i] })); err != nil {
		return err
	}
	return r.local.Open(r.file, r.partition)
}

func (r *shuffleReader) Close() error {
	if r.file == nil {
		return nil
	}
	f := r.file
	r.file = nil
	return f.Close()
}
