// Package host is the source of identity and permission evidence. The SDK
// projects what a [Host] says, and never invents a principal or a right.
//
// A Host speaks in labels. It gives each page some, and says what rights a
// principal has under each. A principal's rights on a page are the union over
// its labels, so groups and denies must already be resolved into them. Only the
// labels reach the index, which is why a change of membership rewrites nothing.
//
// [File] is the built-in Host, which reads a grants file.
package host

import (
	"context"
	"errors"
	"time"

	"github.com/cambium-retrieve/retrieve/manifest"
)

// A Host answers for a permission system. Its methods may be called from many
// goroutines. It answers in full or fails: a partial answer would be a wrong one.
type Host interface {
	// Observe reports the evidence as it is now. It is called for every request,
	// and the other answers are cached for as long as its revisions stand.
	Observe(ctx context.Context) (Evidence, error)

	// Label returns the labels of each path, whether or not a page is there.
	Label(ctx context.Context, evidence Evidence, paths []string) ([][]string, error)

	// Resolve returns the principal's rights under each label, or
	// [ErrUnknownPrincipal]. The evidence may be that of the last sync. A Host
	// that keeps no history answers for the present instead.
	Resolve(ctx context.Context, evidence Evidence, principal Principal, labels []string) ([]Rights, error)
}

// A Directory is a Host that can also answer for everyone at once, as a preview
// of a change needs.
type Directory interface {
	Host
	// Principals lists the principals that the Host knows by name.
	Principals(ctx context.Context, evidence Evidence) ([]string, error)
	// Oversees reports whether the principal holds Read and Objects on every
	// path there could be.
	Oversees(ctx context.Context, evidence Evidence, principal Principal) (bool, error)
}

// ErrUnknownPrincipal says that the Host has no evidence about a principal.
// A known principal with no rights is no error.
var ErrUnknownPrincipal = errors.New("unknown principal")

// Evidence is one observation of a permission system.
type Evidence struct {
	Host   manifest.Component `json:"host"`
	Tenant string             `json:"tenant"`
	// Boundary marks a pre-bounded corpus, where every caller has the same rights.
	Boundary  *manifest.Boundary `json:"boundary,omitzero"`
	ExpiresAt time.Time          `json:"expires_at,omitzero"`

	// Revision changes whenever any answer could, and LabelRevision whenever an
	// answer of Label could. A Host that cannot tell makes up new ones each time.
	Revision      string `json:"revision"`
	LabelRevision string `json:"label_revision"`
	// State is whatever the Host needs to answer for this observation later.
	// The SDK keeps it in the private state folder, and never reads it.
	State string `json:"state,omitempty"`
}

// A Principal is a caller.
type Principal struct {
	Name string `json:"name"`
	// External says that an identity provider vouched for Name and Groups, so
	// that the Host need not know the principal already.
	External bool     `json:"external,omitzero"`
	Groups   []string `json:"groups,omitempty"`
}
