//go:build unix

package durable

import (
	"errors"
	"os"
	"syscall"
)

func flushDir(name string) error {
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// push hands a file's bytes to the disk, and leaves it to [flushDir] to flush the
// disk's own cache. On macOS, [os.File.Sync] would do that each time.
func push(f *os.File) error {
	for {
		if err := syscall.Fsync(int(f.Fd())); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
