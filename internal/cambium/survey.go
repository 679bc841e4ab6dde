package cambium

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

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

// stagingPrefixes start the names of what a writer leaves beside its target.
var stagingPrefixes = []string{".cambium-write-", ".cambium-page-state-", ".cambium-init-", ".r09-adoption-", ".r09-restore-"}

// CheckName refuses the name of a writer's staging file or folder, which may lie
// beside any page. The error does not repeat it, as it may hold a page's name.
func CheckName(name string) error {
	for _, prefix := range stagingPrefixes {
		if strings.HasPrefix(name, prefix) {
			return midWrite("a Cambium writer has staged a file or folder named %s*; %s", prefix, waitOrRecover)
		}
	}
	return nil
}

const waitOrRecover = "wait for it to finish or, if it crashed, recover with Cambium's tools"

// list returns a folder's entries, unless one shows a write under way. A folder
// that is absent is empty.
func list(t tree.Tree, dir string) ([]tree.Entry, error) {
	entries, err := t.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if err := CheckName(entry.Name); err != nil {
			return nil, err
		}
		if dir == ".cambium/tmp" && (strings.HasSuffix(entry.Name, ".lock") || entry.Name == "receipt-append.held") {
			return nil, midWrite("a Cambium writer holds %s/%s; %s", dir, entry.Name, waitOrRecover)
		}
	}
	return entries, err
}

// controlDirs are the folders that hold the governed state or its markers, apart
// from the Profile's and those of the receipts.
var controlDirs = []string{".", ".cambium", ".cambium/tmp", ".cambium/governance", ".cambium/state"}

// A listing is the files that a survey has found but not yet hashed.
type listing map[string]tree.Entry

// walk adds the files under dir that bear on facts or identity.
func (found listing) walk(t tree.Tree, dir string) error {
	entries, err := list(t, dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		inProfile, inReceipts := strings.HasPrefix(name, "profiles/"), name == receiptsDir || strings.HasPrefix(name, receiptsDir+"/")
		if strings.HasPrefix(name, coldDir+"/") {
			inReceipts = name == sealJournal || name == sealManifest || strings.HasPrefix(name, segmentsDir)
		}
		switch {
		case entry.Kind == tree.Folder && (inProfile || inReceipts || slices.Contains(controlDirs, name)):
			err = found.walk(t, name)
		case entry.Kind == tree.Other && (inReceipts || slices.Contains(controlDirs, name)):
			err = irregular(name)
		case inProfile || parserFor(name) != nil || name == standardsFile:
			found[name] = entry
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// survey checks for markers, and hashes the governed files whose stamps are new.
func (r *Repository) survey(ctx context.Context) (files inventory, std standards, err error) {
	found := listing{}
	if err := found.walk(r.tree, "."); err != nil {
		return nil, std, err
	}
	first := r.files.find(standardsFile)
	if first != nil && r.state != nil && first.Stamp.Same(found[standardsFile].Stamp) {
		std = r.state.Standards
	} else if first, std, err = readStandards(r.tree); err != nil {
		return nil, std, err
	}
	delete(found, standardsFile)
	if err := found.walk(r.tree, path.Dir(std.Manifest)); err != nil {
		return nil, std, err
	}

	files = append(make(inventory, 0, len(found)+1), *first) // never grows, so elements stay put
	group, ctx := workers(ctx)
	for name, entry := range found {
		files = append(files, file{Path: name})
		f, last := &files[len(files)-1], r.files.find(name)
		switch {
		case last != nil && last.Stamp.Same(entry.Stamp):
			*f = *last
		case entry.Kind == tree.File || parserFor(name) != nil:
			group.Go(func() error { return r.refresh(ctx, f, last) })
		}
	}
	err = group.Wait()
	slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.Path, b.Path) })
	return files, std, err
}

// refresh hashes a file. Bytes that are new are parsed while they are at hand.
func (r *Repository) refresh(ctx context.Context, f, last *file) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	data, stamp, err := read(r.tree, f.Path)
	if err != nil {
		return err
	}
	f.Stamp, f.Hash, f.Size = stamp, digest.Of(data), len(data)
	if parserFor(f.Path) != nil && (last == nil || last.Hash != f.Hash) && r.parses.get(f) == nil {
		r.parses.add(f, data)
	}
	return nil
}

// workers leaves room for a few reads to wait on the disk.
func workers(ctx context.Context) (*errgroup.Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0) + 2)
	return group, ctx
}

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
	case !strings.HasPrefix(name, coldDir+"/") || strings.HasPrefix(name, segmentsDir+"/"):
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
	group, running := workers(ctx)
	for _, f := range files {
		if parserFor(f.Path) != nil && c.get(&f) == nil {
			group.Go(func() error {
				if err := running.Err(); err != nil {
					return err
				}
				data, err := f.reread(t)
				if err == nil {
					c.add(&f, data)
				}
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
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
