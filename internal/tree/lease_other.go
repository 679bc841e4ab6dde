//go:build !linux

package tree

func (Dir) openToWrite(string) (open, known bool) { return false, false }
