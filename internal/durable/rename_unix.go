//go:build unix

package durable

import (
	"errors"
	"os"
	"path/filepath"
)

// Rename is [os.Rename], durable when it returns.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
