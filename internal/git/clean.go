package git

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
)

// maxSuspects keeps a command line short.
const maxSuspects = 16

// Clean returns HEAD's commit and its tree for dir, if the files under dir are
// that tree's byte for byte and any others are ignored ones. Outside a checkout
// it starts no process. It looks first at suspects, which are paths that lately
// changed, so that a dirty checkout is found without reading the rest.
//
// It hashes the files itself. "git status" runs the repository's filters, and
// calls a file clean that is marked assume-unchanged or has other line endings.
func Clean(ctx context.Context, dir string, suspects []string) (commit, tree string, ok bool) {
	if !inCheckout(dir) {
		return "", "", false
	}
	commit, tree, err := resolve(ctx, dir, "HEAD")
	if err == nil && len(suspects) > 0 {
		err = compare(ctx, dir, tree, suspects[:min(len(suspects), maxSuspects)]...)
	}
	if err != nil || compare(ctx, dir, tree) != nil {
		return "", "", false
	}
	return commit, tree, true
}

var errDiffers = errors.New("the checkout differs from its commit")

// compare fails unless the checkout matches the tree: all of it, or the paths named.
func compare(ctx context.Context, dir, root string, only ...string) error {
	objects, err := list(ctx, dir, root, only...)
	if err != nil {
		return err
	}
	present, err := run(ctx, dir, append([]string{"ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"}, only...)...)
	if err != nil {
		return err
	}
	for name := range strings.SplitSeq(present, "\x00") {
		if _, committed := objects[name]; !committed && name != "" {
			return errDiffers
		}
	}
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for name, o := range objects {
		if running.Err() != nil {
			break
		}
		group.Go(func() error { return o.compare(filepath.Join(dir, name)) })
	}
	return errors.Join(group.Wait(), ctx.Err())
}

func (o object) compare(file string) error {
	info, err := os.Lstat(file)
	switch {
	case err != nil:
		return err
	case o.mode == modeFolder && info.IsDir():
		return nil
	case o.mode == modeSubmodule && info.IsDir():
		// The tree holds none of a submodule's files.
		if entries, err := os.ReadDir(file); err == nil && len(entries) == 0 {
			return nil
		}
	case o.mode == modeLink && info.Mode().Type() == fs.ModeSymlink:
		if target, err := os.Readlink(file); err == nil {
			return o.holds(strings.NewReader(target), int64(len(target)))
		}
	case o.mode != modeLink && info.Mode().IsRegular():
		if f, err := os.Open(file); err == nil {
			defer f.Close()
			return o.holds(f, info.Size())
		}
	}
	return errDiffers
}

// holds fails unless content has the object's ID.
func (o object) holds(content io.Reader, size int64) error {
	hash := sha1.New()
	if len(o.id) == hex.EncodedLen(sha256.Size) {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "blob %d\x00", size)
	if _, err := io.CopyN(hash, content, size); err != nil || hex.EncodeToString(hash.Sum(nil)) != o.id {
		return errDiffers
	}
	return nil
}
