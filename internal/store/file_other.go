//go:build !unix

package store

import (
	"fmt"
	"os"

	"github.com/cespare/xxhash/v2"
)

// stampOf changes whenever the file is written.
func stampOf(name string) uint64 {
	info, err := os.Stat(name)
	if err != nil {
		return 1
	}
	return xxhash.Sum64String(fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
}

// abandon closes a file that bbolt has locked.
func abandon(f *os.File) { _ = f.Close() }
