//go:build !unix

package durable

import "os"

// These systems have no way to flush a folder.
func flushDir(string) error { return nil }

func push(f *os.File) error { return f.Sync() }
