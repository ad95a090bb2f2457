package store

import (
	"golang.org/x/sys/unix"

	"github.com/motley/motley/internal/durable"
)

// startWriteback sends what f holds so far to the disk, without waiting for it.
func startWriteback(f durable.File) {
	_ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) // the sync that follows reports any error
}
