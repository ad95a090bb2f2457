package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback sends what f holds so far to the disk, without waiting for it.
func startWriteback(f *os.File) {
	_ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) // the sync that follows reports any error
}
