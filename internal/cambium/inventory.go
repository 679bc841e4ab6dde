package cambium

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// maxFile is the limit on one state, receipt or Profile file.
const maxFile = 1 << 30

// A file is one of those that the governed state is read from.
type file struct {
	Path  string
	Stamp tree.Stamp
	Hash  digest.Digest // zero for a link in the Profile
	Size  int
}

// An inventory is a set of files, in order of path.
type inventory []file

func (files inventory) find(name string) *file {
	i, found := slices.BinarySearchFunc(files, name, func(f file, name string) int { return strings.Compare(f.Path, name) })
	if !found {
		return nil
	}
	return &files[i]
}

func (files inventory) key() digest.Digest { return files.hash(version, "") }

// treeHash returns Cambium's hash of a folder.
func (files inventory) treeHash(dir string) digest.Digest {
	return files.hash("cambium-repository-tree-snapshot-v1", dir+"/")
}

func (files inventory) hash(protocol, prefix string) digest.Digest {
	b := append([]byte(protocol), 0)
	for _, f := range files {
		if strings.HasPrefix(f.Path, prefix) {
			b = append(binary.BigEndian.AppendUint64(b, uint64(len(f.Path))), f.Path...)
			b = append(binary.BigEndian.AppendUint64(b, uint64(f.Size)), f.Hash[:]...)
		}
	}
	return sha256.Sum256(b)
}

// reread returns the bytes that f was surveyed with.
func (f *file) reread(t tree.Tree) ([]byte, error) {
	data, _, err := read(t, f.Path)
	if err == nil && digest.Of(data) != f.Hash {
		return nil, errChanged
	}
	return data, err
}

// read returns a file that was there a moment ago.
func read(t tree.Tree, name string) ([]byte, tree.Stamp, error) {
	data, stamp, err := t.ReadFile(name, maxFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, errChanged
	}
	if _, large := errors.AsType[*tree.TooLargeError](err); large || errors.Is(err, tree.ErrIrregular) {
		return nil, 0, invalid("%v", err)
	}
	return data, stamp, err
}
