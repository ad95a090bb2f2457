package arena

import "golang.org/x/sys/unix"

// preferHugePages spares hash tables and sorts most of their TLB misses.
func preferHugePages(mem []byte) {
	_ = unix.Madvise(mem, unix.MADV_HUGEPAGE) // only advice
}
