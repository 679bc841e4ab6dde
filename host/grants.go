package host

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/glob"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// everyone is the subject of a pre-bounded corpus's one grant.
const everyone = "*"

// grants is a parsed grants file.
type grants struct {
	tenant    string
	boundary  *manifest.Boundary
	expiresAt time.Time
	members   map[string][]string // each listed principal's groups

	// A deny that misses is a leak, so denies ignore letter case in both paths
	// and subjects. Grants are exact.
	granted, denied pathRules
}

// pathRules holds the grants, or the denies.
type pathRules struct {
	kind      string
	patterns  glob.Set
	ids       map[string]string // by pattern
	bySubject map[string][]rule // "user:name" or "group:name"
}

type rule struct {
	ids    []string // of its patterns
	rights Rights
}

func newPathRules(kind string) pathRules {
	return pathRules{kind: kind, ids: map[string]string{}, bySubject: map[string][]rule{}}
}

func (r *pathRules) add(subjects, patterns []string, rights Rights) {
	added := rule{rights: rights}
	for _, pattern := range patterns {
		if r.ids[pattern] == "" {
			// The ID depends on the pattern alone, so editing one rule relabels
			// only the pages that it matches.
			sum := digest.Of([]byte(r.kind + " " + pattern))
			r.ids[pattern] = base64.RawURLEncoding.EncodeToString(sum[:12])
			r.patterns.Add(pattern)
		}
		added.ids = append(added.ids, r.ids[pattern])
	}
	for _, subject := range subjects {
		r.bySubject[subject] = append(r.bySubject[subject], added)
	}
}

func (r *pathRules) appendMatches(ids []string, path string) []string {
	for pattern := range r.patterns.Matches(path) {
		ids = append(ids, r.ids[pattern])
	}
	return ids
}

// collect adds the rights that subject's rules give, by pattern ID.
func (r *pathRules) collect(into map[string]Rights, subject string) {
	for _, rule := range r.bySubject[subject] {
		for _, id := range rule.ids {
			into[id] |= rule.rights
		}
	}
}

func (g *grants) label(path string) []string {
	ids := g.granted.appendMatches(nil, path)
	if len(ids) == 0 {
		return nil
	}
	ids = g.denied.appendMatches(ids, strings.ToLower(path))
	slices.Sort(ids)
	return []string{strings.Join(slices.Compact(ids), ".")}
}

func (g *grants) labelRevision() string {
	ids := slices.AppendSeq(slices.Collect(maps.Values(g.granted.ids)), maps.Values(g.denied.ids))
	slices.Sort(ids)
	return digest.Of([]byte(strings.Join(ids, "."))).String()
}

func (g *grants) resolve(p Principal, labels []string) ([]Rights, error) {
	subjects := []string{everyone}
	if g.boundary == nil {
		groups, listed := g.members[p.Name]
		if p.Name == "" || !listed && !p.External {
			return nil, ErrUnknownPrincipal
		}
		if p.External {
			groups = slices.Concat(groups, p.Groups)
		}
		subjects = []string{"user:" + p.Name}
		for _, group := range groups {
			subjects = append(subjects, "group:"+group)
		}
	}
	granted, denied := map[string]Rights{}, map[string]Rights{}
	for _, subject := range subjects {
		g.granted.collect(granted, subject)
		g.denied.collect(denied, strings.ToLower(subject))
	}
	rights := make([]Rights, len(labels))
	for i, label := range labels {
		var allow, deny Rights
		for id := range strings.SplitSeq(label, ".") {
			allow, deny = allow|granted[id], deny|denied[id]
		}
		rights[i] = allow &^ deny
	}
	return rights, nil
}
