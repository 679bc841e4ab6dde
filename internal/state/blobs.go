package state

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/cambium-retrieve/retrieve/internal/durable"
	"github.com/cambium-retrieve/retrieve/internal/store"
)

// blobs is the folder that holds each of the cache's large values in a file named
// after its xxhash, which is its key. In the database, changing one would rewrite
// its neighbours. Use it only within a transaction on the cache, which is its lock.
type blobs string

func blobName(key uint64) string { return fmt.Sprintf("%016x", key) }

func (dir blobs) read(key uint64) (string, error) {
	f, err := os.Open(filepath.Join(string(dir), blobName(key)))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w: a part is missing", store.ErrDamaged)
	} else if err != nil {
		return "", err
	}
	defer f.Close()
	var blob strings.Builder
	if info, err := f.Stat(); err == nil {
		blob.Grow(int(info.Size()))
	}
	if _, err := io.Copy(&blob, f); err != nil {
		return "", err
	}
	if xxhash.Sum64String(blob.String()) != key {
		return "", fmt.Errorf("%w: a part fails its checksum", store.ErrDamaged)
	}
	return blob.String(), nil
}

// add deletes every blob whose key is not in use, and writes the wanted ones that
// are then missing. So a blob outlives its last use by one commit, and a crash
// never leaves a root without its blobs.
func (dir blobs) add(wanted map[uint64]string, used map[uint64]bool) error {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return err
	}
	kept := make(map[string]bool, len(used))
	for key := range used {
		kept[blobName(key)] = true
	}
	entries, err := os.ReadDir(string(dir))
	if err != nil {
		return err
	}
	present := make(map[string]bool, len(entries))
	for _, entry := range entries {
		if present[entry.Name()] = kept[entry.Name()]; !kept[entry.Name()] {
			_ = os.Remove(filepath.Join(string(dir), entry.Name())) // or else at the next save
		}
	}
	added := map[string]string{}
	for key, blob := range wanted {
		if name := blobName(key); !present[name] {
			added[name] = blob
		}
	}
	return durable.WriteAll(string(dir), added)
}
