package git

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/cambium-retrieve/retrieve/internal/parallel"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// maxSuspects keeps a command line short.
const maxSuspects = 16

// Clean returns HEAD's commit and its tree for dir, if the files under dir are
// that tree's byte for byte and any others are ignored ones. Outside a checkout
// it starts no process. It looks first at suspects, which are paths that lately
// changed, so that a dirty checkout is found without reading the rest.
//
// It hashes the files itself, but for those that the memo vouches for, and brings
// that up to date if they are clean. "git status" runs the repository's filters,
// and calls a file clean that is marked assume-unchanged or has other line endings.
func Clean(ctx context.Context, dir string, suspects []string, memo *Memo) (commit, tree string, ok bool) {
	if !inCheckout(dir) {
		return "", "", false
	}
	commit, tree, err := resolve(ctx, dir, "HEAD")
	if err == nil && len(suspects) > 0 {
		_, err = compare(ctx, dir, tree, nil, suspects[:min(len(suspects), maxSuspects)]...)
	}
	if err != nil {
		return "", "", false
	}
	matched, err := compare(ctx, dir, tree, *memo)
	if err != nil {
		return "", "", false
	}
	*memo = matched
	return commit, tree, true
}

// A Memo is a list of vouchers, so that a commit costs a read only of what changed.
type Memo []byte

// A voucher says that a file with some stamp was found to hold some object.
type voucher [16]byte

func (o object) voucher(stamp tree.Stamp) voucher {
	sum := sha256.Sum256(append(binary.BigEndian.AppendUint64(make([]byte, 0, 96), uint64(stamp)), o.mode+o.id...))
	return voucher(sum[:])
}

var errDiffers = errors.New("the checkout differs from its commit")

// compare fails unless the checkout matches the tree: all of it, or the paths named.
func compare(ctx context.Context, dir, root string, memo Memo, only ...string) (Memo, error) {
	var objects map[string]object
	var present string
	var listing errgroup.Group
	listing.Go(func() (err error) { objects, err = list(ctx, dir, root, only...); return err })
	listing.Go(func() (err error) {
		present, err = run(ctx, dir, append([]string{"ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"}, only...)...)
		return err
	})
	vouched := make(map[voucher]bool, len(memo)/len(voucher{}))
	for ; len(memo) >= len(voucher{}); memo = memo[len(voucher{}):] {
		vouched[voucher(memo)] = true
	}
	if err := listing.Wait(); err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(present, "\x00") {
		if _, committed := objects[name]; !committed && name != "" {
			return nil, errDiffers
		}
	}
	var stamps map[string]tree.Stamp
	if len(only) == 0 {
		var err error
		if stamps, err = stampsOf(ctx, dir, objects); err != nil {
			return nil, err
		}
	}
	var due []string
	matched := make(Memo, 0, len(objects)*len(voucher{}))
	for name, o := range objects {
		v := o.voucher(stamps[name])
		if !vouched[v] {
			due = append(due, name)
		}
		if stamps[name] != 0 {
			matched = append(matched, v[:]...)
		}
	}
	return matched, parallel.Try(ctx, len(due), func(i int) error { return objects[due[i]].compare(filepath.Join(dir, due[i])) })
}

// stampsOf returns the stamps of the files in a tree's folders, by path.
func stampsOf(ctx context.Context, dir string, objects map[string]object) (map[string]tree.Stamp, error) {
	folders := []string{"."}
	for name, o := range objects {
		if o.mode == modeFolder {
			folders = append(folders, name)
		}
	}
	entries := make([][]tree.Entry, len(folders))
	err := parallel.Try(ctx, len(folders), func(i int) (err error) {
		entries[i], err = tree.Dir(dir).ReadDir(folders[i])
		return err
	})
	stamps := make(map[string]tree.Stamp, len(objects))
	for i, folder := range folders {
		for _, entry := range entries[i] {
			stamps[path.Join(folder, entry.Name)] = entry.Stamp
		}
	}
	return stamps, err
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
