package faulty

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/conformance/internal/oracle"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// A Host is unlike the grants file in every way that the spec allows: it labels
// each page with its own path, keeps no history, and takes nobody's word for a
// principal. It is sound, but for the hooks that are set.
type Host struct {
	Name, Case, Rule string

	external bool // it does take an identity provider's word
	read     func(*hostState) ([]byte, error)
	world    func(*oracle.World)
	evidence func(*hostState, *host.Evidence)
	labels   func(*hostState, [][]string) [][]string
	resolve  func(*hostState, host.Principal, []string) ([]host.Rights, error)
}

// SoundHost has no fault.
var SoundHost = Host{Name: "one-label-a-page"}

type hostState struct {
	Host
	file  string
	nonce string
	last  []byte
}

// Open opens the Host on a world file.
func (h Host) Open(world string) (host.Host, error) {
	return &hostState{Host: h, file: world, nonce: rand.Text()}, nil
}

func (h *hostState) load() (w oracle.World, data []byte, err error) {
	if data, err = os.ReadFile(h.file); h.read != nil {
		data, err = h.read(h)
	}
	err = errors.Join(err, json.Unmarshal(data, &w))
	if h.world != nil {
		h.world(&w)
	}
	return w, data, err
}

func (h *hostState) Observe(context.Context) (host.Evidence, error) {
	w, data, err := h.load()
	e := host.Evidence{
		Host: manifest.Component{Name: h.Name, Version: "1"}, Tenant: w.Tenant, ExpiresAt: w.ExpiresAt,
		Revision: digest.Of(data).String(), LabelRevision: "paths",
	}
	if w.Boundary != nil {
		e.Boundary = &manifest.Boundary{Name: w.Boundary.Name, Evidence: w.Boundary.Evidence}
	}
	if h.evidence != nil {
		h.evidence(h, &e)
	}
	return e, err
}

func (h *hostState) Label(_ context.Context, _ host.Evidence, paths []string) (labels [][]string, _ error) {
	for _, path := range paths {
		labels = append(labels, []string{"page:" + path})
	}
	if h.labels != nil {
		labels = h.labels(h, labels)
	}
	return labels, nil
}

func (h *hostState) Resolve(_ context.Context, _ host.Evidence, p host.Principal, labels []string) ([]host.Rights, error) {
	if h.resolve != nil {
		return h.resolve(h, p, labels)
	}
	return h.rights(p, labels)
}

func (h *hostState) rights(p host.Principal, labels []string) ([]host.Rights, error) {
	w, _, err := h.load()
	if known := w.Boundary != nil || w.Knows(p) && !p.External || p.External && h.external; err == nil && !known {
		err = host.ErrUnknownPrincipal
	}
	rights := make([]host.Rights, len(labels))
	for i, label := range labels {
		if _, path, ok := strings.Cut(label, "page:"); ok && err == nil {
			rights[i], err = host.ParseRights(w.Rights(p, path)...)
		}
	}
	return rights, err
}

func misreading(name, caseID, rule string, world func(*oracle.World)) Host {
	return Host{Name: name, Case: caseID, Rule: rule, world: world}
}

func misreporting(name, caseID, rule string, evidence func(*hostState, *host.Evidence)) Host {
	return Host{Name: name, Case: caseID, Rule: rule, evidence: evidence}
}

func resolving(name, caseID, rule string, resolve func(*hostState, host.Principal, []string) ([]host.Rights, error)) Host {
	return Host{Name: name, Case: caseID, Rule: rule, resolve: resolve}
}

// misresolving resolves soundly, and then spoils the rights under each label.
func misresolving(name, caseID, rule string, spoil func(label string, r host.Rights) host.Rights) Host {
	return resolving(name, caseID, rule, func(h *hostState, p host.Principal, labels []string) ([]host.Rights, error) {
		rights, err := h.rights(p, labels)
		for i, r := range rights {
			rights[i] = spoil(labels[i], r)
		}
		return rights, err
	})
}

func salted(h *hostState, labels [][]string) [][]string {
	for _, l := range labels {
		l[0] = h.nonce + l[0]
	}
	return labels
}

// Hosts returns the Hosts that have one fault each.
func Hosts() []Host {
	return []Host{
		misreading("allow-union", "host-deny-user", "HST-2", func(w *oracle.World) { w.Denies = nil }),
		misreading("users-denies-only", "host-deny-group", "HST-2", func(w *oracle.World) {
			w.Denies = without(w.Denies, func(d oracle.Deny) bool { return strings.HasPrefix(d.To[0], "group:") })
		}),
		misreading("prefixed-identities", "host-grants", "HST-3", func(w *oracle.World) {
			w.Grants = without(w.Grants, func(g oracle.Grant) bool { return strings.HasPrefix(g.To[0], "user:") })
		}),
		misreading("truncating-host", "host-1001-pages", "HST-3", func(w *oracle.World) { w.Grants = first(w.Grants, 1000) }),
		misreading("user-as-group", "host-namesakes", "HST-2", func(w *oracle.World) {
			for name, groups := range w.Principals {
				w.Principals[name] = append(groups, name)
			}
		}),
		misreading("folder-as-prefix", "host-folders", "HST-2", func(w *oracle.World) {
			for i, g := range w.Grants {
				w.Grants[i].Paths = []string{g.Paths[0], g.Paths[0] + "-old"}
			}
		}),
		misreporting("stale-epoch", "host-membership", "HST-8", func(_ *hostState, e *host.Evidence) { e.Revision = "1" }),
		misreporting("fixed-tenant", "host-identity", "HST-1", func(_ *hostState, e *host.Evidence) { e.Tenant = "acme" }),
		misreporting("never-expires", "host-expiry", "HST-12", func(_ *hostState, e *host.Evidence) { e.ExpiresAt = time.Time{} }),
		misreporting("boundary-never-expires", "host-boundary-lapses", "HST-12", func(_ *hostState, e *host.Evidence) {
			if e.Boundary != nil {
				e.ExpiresAt = time.Time{}
			}
		}),
		misreporting("unnamed-boundary", "host-boundary", "HST-13", func(_ *hostState, e *host.Evidence) { e.Boundary = nil }),
		misresolving("read-gives-fields", "host-fields", "HST-2", func(_ string, r host.Rights) host.Rights {
			if r.Has(host.Read) {
				r |= host.Fields
			}
			return r
		}),
		misresolving("any-right-reads", "host-diagnostics", "HST-2", func(_ string, r host.Rights) host.Rights {
			if r != 0 {
				r |= host.Read
			}
			return r
		}),
		misresolving("foreign-is-public", "host-foreign-labels", "HST-7", func(label string, r host.Rights) host.Rights {
			if !strings.HasPrefix(label, "page:") {
				return host.Read
			}
			return r
		}),
		{Name: "labels-per-process", Case: "host-stable-labels", Rule: "HST-9", labels: salted},
		{Name: "dedupe-paths", Case: "host-odd-lists", Rule: "HST-4", labels: func(_ *hostState, labels [][]string) [][]string {
			distinct := slices.SortedFunc(slices.Values(labels), slices.Compare)
			return first(labels, len(slices.CompactFunc(distinct, slices.Equal)))
		}},
		{
			Name: "forgets-labels", Case: "host-earlier-evidence", Rule: "HST-10", labels: salted,
			evidence: func(h *hostState, e *host.Evidence) { h.nonce, e.LabelRevision = e.Revision, e.Revision },
			resolve: func(h *hostState, p host.Principal, labels []string) ([]host.Rights, error) {
				if len(labels) > 0 && !strings.HasPrefix(labels[0], h.nonce) {
					return make([]host.Rights, len(labels)), nil
				}
				return h.rights(p, labels)
			},
		},
		{Name: "trusts-claimed-groups", Case: "host-claimed-groups", Rule: "HST-6", external: true, resolve: func(h *hostState, p host.Principal, labels []string) ([]host.Rights, error) {
			p.External = p.External || len(p.Groups) > 0
			return h.rights(p, labels)
		}},
		resolving("ignores-vouched-groups", "host-external", "HST-6", func(h *hostState, p host.Principal, labels []string) ([]host.Rights, error) {
			return h.rights(host.Principal{Name: p.Name}, labels)
		}),
		resolving("sorts-labels", "host-grants", "HST-3", func(h *hostState, p host.Principal, labels []string) ([]host.Rights, error) {
			return h.rights(p, slices.Sorted(slices.Values(labels)))
		}),
		resolving("dedupe-labels", "host-odd-lists", "HST-4", func(h *hostState, p host.Principal, labels []string) ([]host.Rights, error) {
			seen := map[string]bool{}
			return h.rights(p, without(labels, func(label string) (again bool) {
				again, seen[label] = seen[label], true
				return again
			}))
		}),
		resolving("no-labels-no-lookup", "host-strangers", "HST-5", func(h *hostState, p host.Principal, labels []string) ([]host.Rights, error) {
			if len(labels) == 0 {
				return nil, nil
			}
			return h.rights(p, labels)
		}),
		resolving("foreign-is-stranger", "host-foreign-labels", "HST-5", func(h *hostState, p host.Principal, labels []string) ([]host.Rights, error) {
			if slices.ContainsFunc(labels, func(label string) bool { return !strings.HasPrefix(label, "page:") }) {
				return nil, host.ErrUnknownPrincipal
			}
			return h.rights(p, labels)
		}),
		resolving("boundary-refuses-tokens", "host-boundary", "HST-5", func(h *hostState, p host.Principal, labels []string) ([]host.Rights, error) {
			if p.External {
				return nil, host.ErrUnknownPrincipal
			}
			return h.rights(p, labels)
		}),
		{Name: "revises-for-members-only", Case: "host-external", Rule: "HST-8", external: true, evidence: func(h *hostState, e *host.Evidence) {
			w, _, _ := h.load() // Observe reports the error
			if !strings.Contains(fmt.Sprint(w.Principals), "guests") {
				w.Denies = without(w.Denies, func(d oracle.Deny) bool { return d.To[0] == "group:guests" })
			}
			e.Revision = digest.Of(w.File()).String()
		}},
		{Name: "empty-label", Case: "host-grants", Rule: "HST-4", labels: func(_ *hostState, labels [][]string) [][]string {
			for i := range labels {
				labels[i] = append(labels[i], "")
			}
			return labels
		}},
		resolving("stranger-as-guest", "host-strangers", "HST-5", func(h *hostState, p host.Principal, labels []string) ([]host.Rights, error) {
			rights, _ := h.rights(p, labels)
			return rights, nil
		}),
		{Name: "last-known-good", Case: "host-partial-listing", Rule: "HST-11", read: func(h *hostState) ([]byte, error) {
			if data, _ := os.ReadFile(h.file); json.Unmarshal(data, new(any)) == nil {
				h.last = data
			}
			return h.last, nil
		}},
		{Name: "error-as-empty", Case: "host-outage", Rule: "HST-11", read: func(h *hostState) ([]byte, error) {
			if data, err := os.ReadFile(h.file); err == nil {
				return data, nil
			}
			return oracle.NewWorld().File(), nil
		}},
	}
}
