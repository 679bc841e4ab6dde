package state

import (
	"os"
	"path/filepath"

	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/durable"
)

const (
	evidenceMemo = "evidence"
	checkoutFile = "checkout.memo"
)

// LastEvidence returns what [Cache.SaveEvidence] last saved for a workspace, or
// zero. It serves before the tenant is known, so long as there is only one.
func LastEvidence(named, workspace, corpus string) host.Evidence {
	if named == "" {
		dir, _ := tenantsDir(workspace, corpus)
		tenants, _ := os.ReadDir(dir)
		if len(tenants) != 1 {
			return host.Evidence{}
		}
		named = filepath.Join(dir, tenants[0].Name())
	}
	f, err := Existing(named)
	if err != nil {
		return host.Evidence{}
	}
	var e host.Evidence
	if !f.Cache.Recall(evidenceMemo, &e) {
		return host.Evidence{}
	}
	return e
}

// SaveEvidence keeps a Host's evidence for [LastEvidence].
func (c *Cache) SaveEvidence(e host.Evidence) error { return c.Remember(evidenceMemo, e) }

// Checkout returns what [Folder.SaveCheckout] last saved, or nil. It is not
// checked, since damage can only make it vouch for less.
func (f *Folder) Checkout() []byte {
	memo, _ := os.ReadFile(filepath.Join(f.Dir, checkoutFile))
	return memo
}

// SaveCheckout keeps the memo of which files match their Git objects.
func (f *Folder) SaveCheckout(memo []byte) error {
	return durable.WriteFile(filepath.Join(f.Dir, checkoutFile), memo)
}
