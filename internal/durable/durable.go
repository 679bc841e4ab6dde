// Package durable replaces files so that a crash leaves the old one or the new.
package durable

import (
	"errors"
	"os"
	"path/filepath"
)

// WriteFile replaces a private file in one step, and makes its bytes durable first.
func WriteFile(name string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(name), "*.new")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return Rename(f.Name(), name)
}
