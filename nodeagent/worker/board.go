package worker

import (
	"fmt"
	"math"
	"os"
	"strings"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/scratch"
	"github.com/motley/motley/internal/wire"
)

// A board is memory that a worker shares with its agent. Posting to it
// costs no system call, and what it says outlives a worker that hangs or dies.
type board struct {
	moves    atomic.Uint64 // counts reads and writes by guests
	activity atomic.Int32

	piece, start, end, done atomic.Int64  // an input.Position
	fraction                atomic.Uint64 // of a reduce, as the bits of a float

	status [200]byte // padded with zeros; a reader may catch it half changed

	logSize          atomic.Uint64
	logHead, logTail [logPart]byte // the tail is a ring

	window [256 << 10]byte // in which the agent puts what the worker has asked for
}

// What a worker is doing. Only the last two count towards a guest's timeout.
const (
	inHost int32 = iota
	inGuest
	guestAsleep
)

const (
	logPart   = 2 << 10
	boardSize = int(unsafe.Sizeof(board{}))
)

// createBoardFile returns a nameless file to hold a board.
func createBoardFile(dir string) (*os.File, error) {
	f, err := scratch.CreateNameless(dir)
	if err != nil {
		return nil, err
	}
	// Writing it out now makes a full disk an error, not a SIGBUS later.
	if _, err := f.Write(make([]byte, boardSize)); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func mapBoard(f *os.File) (*board, error) {
	p, err := unix.MmapPtr(int(f.Fd()), 0, nil, uintptr(boardSize), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("share memory with a worker: %w", err)
	}
	return (*board)(p), nil
}

func (b *board) unmap() {
	_ = unix.MunmapPtr(unsafe.Pointer(b), uintptr(boardSize)) // fails only for a range that is not mapped
}

func (b *board) reset() {
	b.activity.Store(inHost)
	b.setPosition(input.Position{})
	b.setFraction(0)
	b.setStatus("")
	b.logSize.Store(0)
}

// enter posts an activity, and returns the function that posts the last one again.
func (b *board) enter(activity int32) (leave func()) {
	last := b.activity.Swap(activity)
	return func() { b.activity.Store(last) }
}

func (b *board) setPosition(p input.Position) {
	b.piece.Store(int64(p.Piece))
	b.start.Store(p.Start)
	b.end.Store(p.End)
	b.done.Store(p.Done)
}

func (b *board) position() input.Position {
	return input.Position{Piece: int(b.piece.Load()), Start: b.start.Load(), End: b.end.Load(), Done: b.done.Load()}
}

// fetching is the part of a reduce that fetching its input counts as.
const fetching = 1. / 3

func (b *board) setFraction(f float64) { b.fraction.Store(math.Float64bits(f)) }

func (b *board) setStatus(text string) { clear(b.status[copy(b.status[:], text):]) }

// progress returns how a task stands whose split, if any, has so many bytes.
func (b *board) progress(splitBytes int64) wire.Progress {
	p := wire.Progress{Fraction: math.Float64frombits(b.fraction.Load()), Status: strings.TrimRight(string(b.status[:]), "\x00")}
	if splitBytes > 0 {
		p.Fraction = float64(b.done.Load()) / float64(splitBytes)
	}
	p.Fraction = min(max(p.Fraction, 0), 1)
	if math.IsNaN(p.Fraction) { // a worker may post anything
		p.Fraction = 0
	}
	return p
}

// appendLog keeps the start and the end of all that it is given.
func (b *board) appendLog(text []byte) {
	size := b.logSize.Load()
	for len(text) > 0 {
		space := b.logTail[size%logPart:]
		if size < logPart {
			space = b.logHead[size:]
		}
		n := copy(space, text)
		text, size = text[n:], size+uint64(n)
	}
	b.logSize.Store(size)
}

func (b *board) log() string {
	switch size := b.logSize.Load(); {
	case size <= logPart:
		return string(b.logHead[:size])
	case size <= 2*logPart:
		return string(b.logHead[:]) + string(b.logTail[:size-logPart])
	default:
		at := size % logPart
		return fmt.Sprintf("%s\n[cut short: %d bytes left out]\n%s%s", b.logHead[:], size-2*logPart, b.logTail[at:], b.logTail[:at])
	}
}
