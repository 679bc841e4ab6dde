package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// A Revision is one folder of a commit, as a [tree.Tree]. Its files are the blobs
// as stored: no filter or line-ending conversion applies.
type Revision struct {
	Commit string
	Tree   string // of the folder, which need not be the repository's root

	objects map[string]object
	folders map[string][]tree.Entry

	mu      sync.Mutex // one request at a time to catFile
	catFile *exec.Cmd
	request io.WriteCloser
	reply   *bufio.Reader
}

// Open reads the part of the commit rev that lies under dir. Its errors are
// [*problem.Input]. The caller must close the Revision; ctx governs only this call.
func Open(ctx context.Context, dir, rev string) (*Revision, error) {
	r := new(Revision)
	if err := r.open(ctx, dir, rev); err != nil {
		return nil, &problem.Input{
			Problem: fmt.Sprintf("cannot read the revision %q: %v", rev, err),
			Remedy:  "name a commit, branch or tag that `git log` shows in the workspace",
		}
	}
	return r, nil
}

func (r *Revision) open(ctx context.Context, dir, rev string) (err error) {
	if r.Commit, r.Tree, err = resolve(ctx, dir, rev); err != nil {
		return err
	}
	if r.objects, err = list(ctx, dir, r.Tree); err != nil {
		return err
	}
	r.folders = map[string][]tree.Entry{}
	for name, o := range r.objects {
		if !fs.ValidPath(name) || name == "." {
			return fmt.Errorf("its tree has the malformed path %q", name)
		}
		r.folders[path.Dir(name)] = append(r.folders[path.Dir(name)], o.entry(name))
	}
	r.objects["."] = object{modeFolder, r.Tree}

	r.catFile = command(context.WithoutCancel(ctx), dir, "cat-file", "--batch")
	if r.request, err = r.catFile.StdinPipe(); err != nil {
		return err
	}
	reply, err := r.catFile.StdoutPipe()
	if err != nil {
		return err
	}
	r.reply = bufio.NewReaderSize(reply, 64<<10)
	return r.catFile.Start()
}

func (o object) entry(name string) tree.Entry {
	entry := tree.Entry{Name: path.Base(name), Kind: tree.File, Stamp: tree.Stamp(xxhash.Sum64String(o.id))}
	switch o.mode {
	case modeFolder:
		entry.Kind = tree.Folder
	case modeLink, modeSubmodule:
		entry.Kind = tree.Other
	}
	return entry
}

// Close ends the git process.
func (r *Revision) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.request.Close()
	return r.catFile.Wait()
}

// ReadDir implements [tree.Tree].
func (r *Revision) ReadDir(dir string) ([]tree.Entry, error) {
	if r.objects[dir].mode != modeFolder {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: fs.ErrNotExist}
	}
	return slices.Clone(r.folders[dir]), nil
}

// Stat implements [tree.Tree].
func (r *Revision) Stat(name string) (tree.Entry, error) {
	o, ok := r.objects[name]
	if !ok {
		return tree.Entry{}, &fs.PathError{Op: "stat", Path: name, Err: fs.ErrNotExist}
	}
	return o.entry(name), nil
}

// ReadFile implements [tree.Tree].
func (r *Revision) ReadFile(name string, limit int64) (data []byte, s tree.Stamp, err error) {
	entry, err := r.Stat(name)
	if err != nil {
		return nil, 0, err
	}
	if err = tree.ErrIrregular; entry.Kind == tree.File {
		data, err = r.blob(r.objects[name].id, limit)
	}
	if err != nil {
		return nil, entry.Stamp, &fs.PathError{Op: "read", Path: name, Err: err}
	}
	return data, entry.Stamp, nil
}

func (r *Revision) blob(id string, limit int64) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, err := io.WriteString(r.request, id+"\n"); err != nil {
		return nil, err
	}
	head, _ := r.reply.ReadString('\n')
	size, err := strconv.ParseInt(strings.TrimSpace(strings.TrimPrefix(head, id+" blob ")), 10, 64)
	if err != nil {
		// Not fs.ErrNotExist: the file is in the commit, and must not pass for deleted.
		return nil, fmt.Errorf("the repository lacks the blob %s, as a partial clone may", id)
	}
	if size > limit {
		if _, err := io.CopyN(io.Discard, r.reply, size+1); err != nil {
			return nil, err
		}
		return nil, &tree.TooLargeError{Limit: limit}
	}
	data := make([]byte, size+1) // a line feed follows
	_, err = io.ReadFull(r.reply, data)
	return data[:size], err
}
