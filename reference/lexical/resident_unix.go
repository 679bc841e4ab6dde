//go:build unix

package lexical

import "golang.org/x/sys/unix"

// letGo takes a mapped file's pages out of this process's resident memory. They
// stay in the system's cache, and come back when they are next read.
func letGo(mapped []byte) { _ = unix.Madvise(mapped, unix.MADV_DONTNEED) }
