package cambium

import (
	"context"
	"strings"
	"sync"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/parallel"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// parserFor returns the parser of a task's file, or nil for any other file.
func parserFor(name string) func(name string, data []byte) (any, error) {
	switch {
	case name == ledgerFile:
		return parseLedger
	case name == queueFile, name == progressFile:
		return func(name string, data []byte) (any, error) { return parseState(name, data) }
	case name == sealJournal, name == sealManifest:
		return parseSeals
	case !strings.HasPrefix(name, receiptsDir+"/") || !strings.HasSuffix(name, ".jsonl"):
	case !strings.HasPrefix(name, coldDir+"/") || isSegment(name):
		return parseReceipts
	}
	return nil
}

// A parseCache holds the last parse of each file, by the hash of its content.
type parseCache struct{ byPath sync.Map }

type parse struct {
	hash  digest.Digest
	value any
	err   error
}

func (c *parseCache) get(f *file) *parse {
	if p, ok := c.byPath.Load(f.Path); ok && p.(*parse).hash == f.Hash {
		return p.(*parse)
	}
	return nil
}

func (c *parseCache) add(f *file, data []byte) {
	value, err := parserFor(f.Path)(f.Path, data)
	c.byPath.Store(f.Path, &parse{f.Hash, value, err})
}

// all returns the parse of every task file among files, and forgets any others.
func (c *parseCache) all(ctx context.Context, t tree.Tree, files inventory) (map[string]any, error) {
	c.byPath.Range(func(name, _ any) bool {
		if files.find(name.(string)) == nil {
			c.byPath.Delete(name)
		}
		return true
	})
	err := parallel.Try(ctx, len(files), func(i int) error {
		f := &files[i]
		if parserFor(f.Path) == nil || c.get(f) != nil {
			return nil
		}
		data, err := f.reread(t)
		if err == nil {
			c.add(f, data)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	parsed := map[string]any{}
	for _, f := range files {
		if p := c.get(&f); p != nil {
			if p.err != nil {
				return nil, p.err
			}
			parsed[f.Path] = p.value
		}
	}
	return parsed, nil
}
