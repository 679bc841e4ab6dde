package tree

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"
)

const (
	// quiet is how long a file must have stood still, where the system will not
	// say whether someone has it open to write.
	quiet = 100 * time.Millisecond
	// patience is how long to wait for a writer.
	patience = 2 * time.Second
)

// ErrUnfinished says that a file is still being written.
var ErrUnfinished = errors.New("it is still being written")

// ReadFinished is [Dir.ReadFile] for a file of which a part could pass for the
// whole, and mean something else. It waits a little for a writer to finish.
func (d Dir) ReadFinished(ctx context.Context, name string, limit int64) ([]byte, Stamp, error) {
	data, _, err := d.ReadFile(name, limit)
	for began := time.Now(); err == nil; time.Sleep(time.Millisecond) {
		busy, before := d.busy(name), data
		var stamp Stamp
		if data, stamp, err = d.ReadFile(name, limit); err == nil && !busy && bytes.Equal(data, before) {
			return data, stamp, nil
		}
		if err == nil && time.Since(began) > patience {
			err = ErrUnfinished
		} else if err == nil {
			err = ctx.Err()
		}
	}
	return nil, 0, err
}

func (d Dir) busy(name string) bool {
	if open, known := d.openToWrite(name); known {
		return open
	}
	info, err := os.Stat(filepath.Join(string(d), name))
	return err == nil && time.Since(info.ModTime()).Abs() < quiet
}
