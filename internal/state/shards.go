package state

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/durable"
	"github.com/cambium-retrieve/retrieve/internal/store"
)

// shardFiles is the folder that holds each shard in a file named after its key.
// In the database, changing one large value would rewrite its neighbours. Use
// it only within a transaction on the cache, which is its lock.
type shardFiles string

func shardName(key uint64) string { return fmt.Sprintf("%016x", key) }

func (dir shardFiles) read(key uint64) (*corpus.Shard, error) {
	f, err := os.Open(filepath.Join(string(dir), shardName(key)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: a shard is missing", store.ErrDamaged)
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	var encoded strings.Builder
	if info, err := f.Stat(); err == nil {
		encoded.Grow(int(info.Size()))
	}
	if _, err := io.Copy(&encoded, f); err != nil {
		return nil, err
	}
	if corpus.ShardKey(encoded.String()) != key {
		return nil, fmt.Errorf("%w: a shard fails its checksum", store.ErrDamaged)
	}
	return corpus.DecodeShard(key, encoded.String()), nil
}

// add writes the shards of c that are not among the keys in use, and deletes the
// files of all others. So a shard outlives its last use by one commit, and a crash
// never leaves a root without its shards.
func (dir shardFiles) add(c *corpus.Corpus, used map[uint64]bool) error {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return err
	}
	kept := make(map[string]bool, len(used))
	for key := range used {
		kept[shardName(key)] = true
	}
	entries, err := os.ReadDir(string(dir))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !kept[entry.Name()] {
			_ = os.Remove(filepath.Join(string(dir), entry.Name())) // or else at the next save
		}
	}
	added := map[string]string{}
	for _, s := range c.Shards {
		if !used[s.Key] {
			added[shardName(s.Key)] = s.Encoded()
		}
	}
	return durable.WriteAll(string(dir), added)
}
