package cambium

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/parallel"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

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

	files = inventory{*first}
	var changed []file
	for name, entry := range found {
		switch last := r.files.find(name); {
		case last != nil && last.Stamp.Same(entry.Stamp):
			files = append(files, *last)
		case entry.Kind == tree.File || parserFor(name) != nil:
			changed = append(changed, file{Path: name})
		default:
			files = append(files, file{Path: name})
		}
	}
	err = parallel.Try(ctx, len(changed), func(i int) error { return r.refresh(&changed[i]) })
	files = append(files, changed...)
	slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.Path, b.Path) })
	return files, std, err
}

// refresh hashes a file. Bytes that are new are parsed while they are at hand.
func (r *Repository) refresh(f *file) error {
	data, stamp, err := read(r.tree, f.Path)
	if err != nil {
		return err
	}
	f.Stamp, f.Hash, f.Size = stamp, digest.Of(data), len(data)
	if last := r.files.find(f.Path); parserFor(f.Path) != nil && (last == nil || last.Hash != f.Hash) && r.parses.get(f) == nil {
		r.parses.add(f, data)
	}
	return nil
}
