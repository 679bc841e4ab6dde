package retrieve

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/view"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// evidence is a Host at one observation. Its methods check each answer, and turn
// a Host's failure into an unsupported one.
type evidence struct {
	host.Evidence
	from host.Host
}

func observeHost(ctx context.Context, h host.Host) (evidence, error) {
	e, err := h.Observe(ctx)
	if err != nil {
		return evidence{}, hostFailed(ctx, err)
	}
	required := []string{e.Host.Name, e.Host.Version, e.Tenant, e.Revision, e.LabelRevision}
	if e.Boundary != nil {
		required = append(required, e.Boundary.Name, e.Boundary.Evidence)
	}
	if slices.ContainsFunc(required, notText) {
		return evidence{}, hostFailed(ctx, errors.New("its evidence lacks a name, version, tenant, revision or boundary"))
	}
	return evidence{e, h}, nil
}

func notText(s string) bool { return s == "" || !utf8.ValidString(s) }

func hostFailed(ctx context.Context, err error) error {
	_, input := errors.AsType[*InputError](err)
	_, unsupported := errors.AsType[*UnsupportedError](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case input || unsupported:
		return err
	}
	// What the Host said may name a page, so it stays outside the part that callers see.
	return fmt.Errorf("%w: %w", problem.Unsupportedf(envelope.EvidenceUnavailable, "the Host gave no complete answer"), err)
}

func (e evidence) checkLive(now time.Time) error {
	if !e.ExpiresAt.IsZero() && !now.Before(e.ExpiresAt) {
		return problem.Unsupportedf(envelope.EvidenceExpired, "the permission evidence expired at %s; renew it", e.expiry().Format(time.RFC3339))
	}
	return nil
}

// expiry returns the expiry as it is signed.
func (e evidence) expiry() time.Time { return e.ExpiresAt.UTC().Truncate(time.Second) }

func (e evidence) labelRevision() digest.Digest {
	return canon.List(nil).Text(e.Host.Name).Text(e.Host.Version).Text(e.LabelRevision).Sum()
}

func (e evidence) label(ctx context.Context, paths []string) ([][]string, error) {
	labels, err := e.from.Label(ctx, e.Evidence, paths)
	if err == nil && len(labels) != len(paths) {
		err = fmt.Errorf("it labelled %d of %d paths", len(labels), len(paths))
	}
	if err != nil {
		return nil, hostFailed(ctx, err)
	}
	for i, set := range labels {
		if slices.ContainsFunc(set, notText) {
			return nil, hostFailed(ctx, errors.New("it gave a label that is empty or not UTF-8"))
		}
		if len(set) > 1 {
			labels[i] = slices.Compact(slices.Sorted(slices.Values(set)))
		}
	}
	return labels, nil
}

func unknownPrincipal(p host.Principal) error {
	return problem.Unsupportedf(envelope.UnknownPrincipal, "there is no evidence about %.80q; add them to the grants, or name another principal", p.Name)
}

func (e evidence) access(ctx context.Context, p host.Principal, labels *corpus.Labels) (*view.Access, error) {
	if e.Boundary == nil && notText(p.Name) {
		return nil, unknownPrincipal(p)
	}
	rights, err := e.from.Resolve(ctx, e.Evidence, p, labels.List)
	switch {
	case errors.Is(err, host.ErrUnknownPrincipal):
		return nil, unknownPrincipal(p)
	case err == nil && len(rights) != len(labels.List):
		err = fmt.Errorf("it resolved %d of %d labels", len(rights), len(labels.List))
	}
	if err != nil {
		return nil, hostFailed(ctx, err)
	}
	return view.NewAccess(labels, rights), nil
}

// accessOrNone gives no rights to a principal whom the Host does not know.
func (e evidence) accessOrNone(ctx context.Context, p host.Principal, labels *corpus.Labels) (*view.Access, error) {
	access, err := e.access(ctx, p, labels)
	if u, ok := errors.AsType[*UnsupportedError](err); ok && u.Reason == envelope.UnknownPrincipal {
		return view.AccessFrom(labels, nil), nil
	}
	return access, err
}

// readable reports which paths p may read, whether or not a page is there.
func (e evidence) readable(ctx context.Context, p host.Principal, paths []string) ([]bool, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	labels, err := e.label(ctx, paths)
	if err != nil {
		return nil, err
	}
	access, err := e.access(ctx, p, corpus.NewLabels(slices.Values(slices.Concat(labels...))))
	if err != nil {
		return nil, err
	}
	reads := make([]bool, len(paths))
	for i := range paths {
		reads[i] = access.ReadsAny(labels[i])
	}
	return reads, nil
}

// audience returns the part of a manifest's header that says whom it is for.
func (e evidence) audience(mode manifest.Mode, p host.Principal, embedder string) manifest.Header {
	h := manifest.Header{Tenant: e.Tenant, Mode: mode, Boundary: e.Boundary, Host: e.Host, Embedder: embedder}
	if e.Boundary == nil {
		h.Principal = p.Name
	}
	return h
}
