package tree

import (
	"errors"

	"golang.org/x/sys/unix"
)

// openToWrite reports whether any process has the file open to write. Linux
// refuses a read lease on such a file, and tells only the file's owner or root.
func (d Dir) openToWrite(name string) (open, known bool) {
	c := cursor{root: d}
	defer c.close()
	fd, err := c.open(name)
	if err != nil {
		return false, false
	}
	defer unix.Close(fd)
	// A network filesystem refuses leases for reasons of its own.
	var fs unix.Statfs_t
	if unix.Fstatfs(fd, &fs) != nil || !Local(&fs) {
		return false, false
	}
	if _, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK); err == nil {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK) // closing alone would leave it to a forked child
	}
	return err != nil, err == nil || errors.Is(err, unix.EAGAIN)
}

// Local reports whether every write to a filesystem passes through this kernel.
func Local(fs *unix.Statfs_t) bool {
	const zfs = 0x2fc12fc1
	switch uint32(fs.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfs:
		return true
	}
	return false
}
