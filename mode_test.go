package retrieve_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/manifest"
)

func TestScopedMode(t *testing.T) {
	w := newHandbook(t)
	w.opts.ScopedTo = "alice"
	w = w.open()
	w.equal("chunks indexed", 6, w.sync().Chunks)
	e := w.finds("alice", "sixteen interviewers", envelope.Current, leave).Passages[0]
	w.equal("the audience", []any{manifest.Scoped, "alice"}, []any{e.Mode, e.Principal})
	_, err := w.As("bob").Search(t.Context(), "sixteen", 1)
	w.refused(envelope.ModeUnsupported, err)

	w.edit("grants.yaml", "alice: [staff]", "alice: [hr]")
	w.finds("alice", "sixteen interviewers", envelope.Stale)
	report := w.sync()
	w.equal("put and deleted", []int{3, 6}, []int{report.Put, report.Deleted})
	w.finds("alice", "sixteen interviewers", envelope.Current, hiring)
}

// Spec: GATE-4.
func TestAScopedIndexLacksWhatOnlyATokenGrants(t *testing.T) {
	w := newHandbook(t)
	w.opts.ScopedTo = "alice"
	w = w.open()
	w.sync()
	for group, want := range map[string]envelope.Status{"staff": envelope.Current, "hr": envelope.Stale} {
		status, err := w.For(host.Principal{Name: "alice", External: true, Groups: []string{group}}).Status(t.Context())
		w.ok(err)
		w.equal("the status with a token for "+group, want, status.SnapshotStatus)
	}
}

func TestPreBoundedMode(t *testing.T) {
	w := syncedHandbook(t)
	w.write("grants.yaml", `{schema: cambium-grants/v1, tenant: acme, boundary: {name: intranet, evidence: "decision 7", paths: [handbook]}}`)
	w.finds("anyone", "sixteen", envelope.Stale) // the filtered index holds more than the boundary
	w.equal("chunks indexed", 6, w.sync().Chunks)
	e := w.finds("anyone", "sixteen interviewers", envelope.Current, leave).Passages[0]
	w.equal("the audience", []any{manifest.PreBounded, "", &manifest.Boundary{Name: "intranet", Evidence: "decision 7"}}, []any{e.Mode, e.Principal, e.Boundary})
	w.equal("another caller's envelope", e, w.search("", "sixteen interviewers", 1).Passages[0])
}

func TestGroupsFromAnIdentityProvider(t *testing.T) {
	w := syncedHandbook(t)
	hits := func(p host.Principal) int {
		results, err := w.For(p).Search(t.Context(), "interviewers band", 5)
		w.ok(err)
		w.equal("the status", envelope.Current, results.SnapshotStatus)
		return len(results.Passages)
	}
	w.equal("in hr", 2, hits(host.Principal{Name: "dana", External: true, Groups: []string{"hr"}}))
	w.equal("no longer", 0, hits(host.Principal{Name: "dana", External: true}))
	w.equal("under a deny", 1, hits(host.Principal{Name: "carl", External: true, Groups: []string{"hr"}}))
	w.equal("unvouched", 0, hits(host.Principal{Name: "alice", Groups: []string{"hr"}}))
}

// Spec: MOD-2.
func TestTenantsShareNothing(t *testing.T) {
	home := t.TempDir()
	t.Setenv("XDG_STATE_HOME", home)
	acme := newHandbook(t)
	acme.opts.State = ""
	acme = acme.open()
	acme.sync()
	other := *acme
	grants := filepath.Join(t.TempDir(), "grants.yaml")
	acme.ok(os.WriteFile(grants, []byte(`{schema: cambium-grants/v1, tenant: zenith, principals: {alice: []}, grants: {to: "user:alice", paths: "**"}}`), 0o666))
	other.opts.Host = host.NewFile(grants)
	zenith := other.open()

	zenith.finds("alice", "sixteen", envelope.Unverified)
	zenith.sync()
	a, z := acme.search("alice", "sixteen", 1).Passages[0], zenith.search("alice", "sixteen", 1).Passages[0]
	if a.Stream == z.Stream || a.KeyID == z.KeyID || a.Index.ID == z.Index.ID {
		t.Errorf("two tenants share a stream, key or index:\n%+v\n%+v", a, z)
	}
	folders, err := filepath.Glob(filepath.Join(home, "cambium-retrieve", "*", "*"))
	acme.ok(err)
	acme.equal("state folders", 2, len(folders))
	refusals := 0
	for _, folder := range folders {
		info, err := os.Stat(folder)
		acme.ok(err)
		acme.equal("its mode", os.FileMode(0o700), info.Mode().Perm())
		r, err := retrieve.Open(t.Context(), acme.dir, retrieve.Options{State: folder})
		if _, refused := errors.AsType[*retrieve.InputError](err); refused {
			refusals++
		} else {
			acme.ok(errors.Join(err, r.Close()))
		}
	}
	acme.equal("state folders closed to acme", 1, refusals)
}
