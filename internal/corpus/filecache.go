package corpus

import (
	"sync"

	"github.com/cambium-retrieve/retrieve/internal/tree"
)

const maxCachedBytes = 16 << 20

// A FileCache keeps some of the pages that were read, up to a fixed size and
// always the last. The zero value is ready, and it is safe for concurrent use.
type FileCache struct {
	mu   sync.Mutex
	data map[*Page][]byte
	size int
}

// Read is [Page.Read]. Do not change what it returns.
func (f *FileCache) Read(p *Page, t tree.Tree) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if data, ok := f.data[p]; ok {
		return data, nil
	}
	data, err := p.Read(t)
	if err != nil {
		return nil, err
	}
	if f.data == nil {
		f.data = map[*Page][]byte{}
	}
	f.size += cap(data)
	for other, old := range f.data { // at random, which no order of reads defeats
		if f.size <= maxCachedBytes {
			break
		}
		delete(f.data, other)
		f.size -= cap(old)
	}
	f.data[p] = data
	return data, nil
}
