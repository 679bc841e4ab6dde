//go:build unix

package store

import (
	"fmt"
	"os"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"
)

// stampOf changes whenever the file is written or replaced.
func stampOf(name string) uint64 {
	var st unix.Stat_t
	err := unix.Stat(name, &st)
	return xxhash.Sum64String(fmt.Sprint(err, st.Ino, st.Size, st.Mtim.Nano(), st.Ctim.Nano()))
}

// abandon closes a file that bbolt has locked. Its memory map would keep the lock.
func abandon(f *os.File) {
	_ = unix.Flock(int(f.Fd()), unix.LOCK_UN)
	_ = f.Close()
}
