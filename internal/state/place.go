package state

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/problem"
)

var notSlug = regexp.MustCompile(`[^a-z0-9]+`)

// Name returns a name that is safe for a folder or a collection: a readable
// trace of corpus, and a hash of that and all else that it must be unique to.
func Name(corpus string, others ...string) string {
	l := canon.List(nil).Text(corpus)
	for _, s := range others {
		l = l.Text(s)
	}
	slug := notSlug.ReplaceAllString(strings.ToLower(corpus), "-")
	return strings.TrimPrefix(strings.Trim(slug[:min(len(slug), 32)], "-")+"-"+l.Sum().Hex()[:16], "-")
}

// Place returns where the state of a workspace lies: in the folder named, if
// one is, and else under the user's state directory.
func Place(named, workspace, tenant, corpus string) (string, error) {
	workspace, dir := resolve(workspace), named
	if dir == "" {
		tenants, err := tenantsDir(workspace, corpus)
		if err != nil {
			return "", &problem.Input{Problem: "there is no place for the state folder: " + err.Error(), Remedy: "name one with --state"}
		}
		dir = filepath.Join(tenants, Name(tenant))
	}
	if Inside(workspace, dir) {
		return "", &problem.Input{
			File: dir, Problem: "the state folder is inside the workspace, which is never written to",
			Remedy: "name one outside it with --state",
		}
	}
	return filepath.Abs(dir)
}

// tenantsDir holds the default state folder of each tenant of a workspace.
func tenantsDir(workspace, corpus string) (string, error) {
	home, err := userStateDir()
	return filepath.Join(home, "cambium-retrieve", Name(corpus, resolve(workspace))), err
}

// Find opens the state folder of a workspace, and never sets one up: the error is
// then [fs.ErrNotExist]. It calls corpus for its name, and asks h, only if no
// folder is named.
func Find(ctx context.Context, named, workspace string, corpus func(context.Context) (string, error), h host.Host) (*Folder, error) {
	if named != "" {
		return Existing(named)
	}
	name, err := corpus(ctx)
	if err != nil {
		return nil, err
	}
	evidence, err := h.Observe(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := Place("", workspace, evidence.Tenant, name)
	if err != nil {
		return nil, err
	}
	return Existing(dir)
}

// Inside reports whether name lies in the workspace, once links are followed.
func Inside(workspace, name string) bool {
	rel, err := filepath.Rel(resolve(workspace), resolve(name))
	return err == nil && filepath.IsLocal(rel)
}

func userStateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return os.UserConfigDir()
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

// resolve follows the links in as much of a path as exists.
func resolve(name string) string {
	name, _ = filepath.Abs(name)
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(resolve(parent), filepath.Base(name))
	}
	return name
}
