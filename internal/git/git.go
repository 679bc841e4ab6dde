// Package git reads a repository through the git program. It uses only plumbing
// that writes nothing and runs nothing from the repository's configuration.
package git

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// elsewhere are the variables that would point git at another repository than
// the folder's own, as they do inside a hook.
var elsewhere = []string{
	"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES",
}

func command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", slices.Concat([]string{
		"-C", dir, "--no-optional-locks", "--no-replace-objects", "--literal-pathspecs",
		"-c", "core.fsmonitor=", "-c", "protocol.allow=never",
	}, args)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(elsewhere, name)
	})
	cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1") // a partial clone would download what it lacks
	return cmd
}

// run returns a command's output, or the first line of its complaint.
func run(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := command(ctx, dir, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		line, _, _ := bytes.Cut(bytes.TrimPrefix(exit.Stderr, []byte("fatal: ")), []byte("\n"))
		err = errors.New(string(line))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// objectID resolves a name that may come from a user.
func objectID(ctx context.Context, dir, name string) (string, error) {
	id, err := run(ctx, dir, "rev-parse", "--verify", "--end-of-options", name)
	if err == nil && strings.HasPrefix(id, "^") {
		err = errors.New("it excludes a commit")
	}
	return id, err
}

// resolve returns rev's commit, and that commit's tree for dir.
func resolve(ctx context.Context, dir, rev string) (commit, root string, err error) {
	prefix, err := run(ctx, dir, "rev-parse", "--show-prefix")
	if err != nil {
		return "", "", err
	}
	// In two steps, since a suffix would become part of a name such as ":/text".
	if commit, err = objectID(ctx, dir, rev); err == nil {
		commit, err = objectID(ctx, dir, commit+"^{commit}")
	}
	if err != nil {
		return "", "", errors.New("the repository has no such commit")
	}
	if root, err = objectID(ctx, dir, commit+":"+prefix); err != nil {
		return "", "", errors.New("the workspace folder is not in that commit")
	}
	return commit, root, nil
}

// An object is one line of a tree's listing.
type object struct{ mode, id string }

// The modes that are not a regular file's.
const (
	modeFolder    = "040000"
	modeLink      = "120000"
	modeSubmodule = "160000"
)

// list returns the files and folders under a tree, by path: all, or only those named.
func list(ctx context.Context, dir, root string, only ...string) (map[string]object, error) {
	out, err := run(ctx, dir, append([]string{"ls-tree", "--full-tree", "-r", "-t", "-z", root, "--"}, only...)...)
	objects := make(map[string]object, strings.Count(out, "\x00"))
	for line := range strings.SplitSeq(out, "\x00") {
		if head, name, ok := strings.Cut(line, "\t"); ok { // mode, type and ID
			mode, _, _ := strings.Cut(head, " ")
			objects[name] = object{mode, head[strings.LastIndexByte(head, ' ')+1:]}
		}
	}
	return objects, err
}

// inCheckout reports whether there is a .git at or above dir.
func inCheckout(dir string) bool {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	for last := ""; err == nil && dir != last; last, dir = dir, filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return true
		}
	}
	return false
}

// Head returns the commit that dir has checked out, or "". Outside a checkout it
// starts no process.
func Head(ctx context.Context, dir string) string {
	if !inCheckout(dir) {
		return ""
	}
	commit, _ := objectID(ctx, dir, "HEAD")
	return commit
}
