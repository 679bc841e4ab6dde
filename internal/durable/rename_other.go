//go:build !unix

package durable

import "os"

// Rename is [os.Rename]. These systems have no way to flush a folder.
func Rename(from, to string) error { return os.Rename(from, to) }
