// Package durable writes files so that they survive a crash, and replaces them so
// that a crash leaves the old one or the new.
package durable

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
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

// Rename is [os.Rename], durable when it returns.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return flushDir(filepath.Dir(to))
}

// WriteAll writes private files into dir, by name. They are durable when it
// returns, but not whole until then, so nothing may refer to them yet.
func WriteAll(dir string, files map[string]string) error {
	if len(files) == 0 {
		return nil
	}
	var g errgroup.Group
	g.SetLimit(16) // a filesystem commits those that wait together
	for name, content := range files {
		g.Go(func() error {
			f, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
			if err != nil {
				return err
			}
			_, err = f.WriteString(content)
			return errors.Join(err, push(f), f.Close())
		})
	}
	if err := g.Wait(); err != nil {
		return err
	}
	return flushDir(dir)
}
