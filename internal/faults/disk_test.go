//go:build linux

package faults

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cambium-retrieve/retrieve"
)

const namespaceVariable = "CAMBIUM_FAULTS_NAMESPACE"

// rerunInNamespace runs this test again where it may mount what no other process sees.
func rerunInNamespace(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=30m", "-test.run=^"+t.Name()+"$", "-full="+strconv.FormatBool(*full))
	cmd.Env = append(os.Environ(), namespaceVariable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := cmd.CombinedOutput()
	switch {
	case cmd.Process == nil || strings.Contains(string(output), "--- SKIP"):
		t.Skipf("this process may not mount a tmpfs in a namespace of its own: %v\n%s", err, output)
	case err != nil:
		t.Fatalf("%v\n%s", err, output)
	}
	t.Logf("%s", output)
}

// Each kind of sync runs with ever more room, until it has enough.
func TestAFullDisk(t *testing.T) {
	t.Parallel()
	if os.Getenv(namespaceVariable) == "" {
		rerunInNamespace(t)
		return
	}
	const size, block = 4 << 20, 4096
	disk := t.TempDir()
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "size="+strconv.Itoa(size)); err != nil {
		t.Skip(err)
	}
	defer func() { _ = unix.Unmount(disk, unix.MNT_DETACH) }()
	filler := filepath.Join(disk, "filler")
	for _, s := range scenarios[:4] { // dropping a damaged index makes room for the next
		start, levels := s.prepare(t), 0
		for free, failed := 0, true; failed; free += block {
			if free > 0 && !sampled(8, s.name, free) {
				continue
			}
			w := start.clone(t)
			w.state = filepath.Join(disk, "state")
			if w.ok(os.RemoveAll(w.state)); s.name != "first" {
				w.ok(os.CopyFS(w.state, os.DirFS(start.state)))
			}
			var fs unix.Statfs_t
			w.ok(unix.Statfs(disk, &fs))
			w.ok(os.WriteFile(filler, make([]byte, int(fs.Bavail)*int(fs.Bsize)-free), 0o600))

			errs := []error{w.with(after, func(r *retrieve.Retriever) error {
				sync := r.Sync
				if s.rebuild {
					sync = r.Rebuild
				}
				_, err := sync(t.Context())
				return err
			})}
			for _, e := range []edition{after, before} {
				errs = append(errs, w.with(e, func(r *retrieve.Retriever) error {
					_, err := w.question(r, e)
					return err
				}))
			}
			for _, err := range errs {
				if err != nil && (errors.Is(err, retrieve.ErrDamaged) || !strings.Contains(err.Error(), "no space left on device")) {
					t.Errorf("the error is not clear: %v", err)
				}
			}
			if failed = slices.ContainsFunc(errs, func(err error) bool { return err != nil }); failed {
				levels++
			}
			w.ok(os.Remove(filler))
			if w.survives(after); t.Failed() {
				t.Fatalf("%s, with %d bytes free", s.name, free)
			}
		}
		if t.Logf("%s: full at %d levels", s.name, levels); levels == 0 {
			t.Errorf("%s needed no room", s.name)
		}
	}
}
