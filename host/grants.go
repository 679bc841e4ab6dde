package host

import (
	"encoding/base64"
	"slices"
	"strings"
	"sync"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/glob"
)

// everyone is the subject of a pre-bounded corpus's one grant.
const everyone = "*"

// grants is a rulebook, indexed.
type grants struct {
	*rulebook
	// A deny that misses is a leak, so denies ignore letter case in paths too.
	granted, denied pathRules
}

func newGrants(book *rulebook) *grants {
	return &grants{book, newPathRules("grant", book.Grants), newPathRules("deny", book.Denies)}
}

// pathRules holds the grants, or the denies.
type pathRules struct {
	kind      string
	bySubject map[string][]*statement // in lower case
	patterns  func() *glob.Set        // made on first use: an unchanged corpus needs no labelling
}

func newPathRules(kind string, statements []statement) pathRules {
	r := pathRules{kind: kind, bySubject: map[string][]*statement{}}
	for i := range statements {
		for _, subject := range statements[i].To {
			subject = strings.ToLower(subject)
			r.bySubject[subject] = append(r.bySubject[subject], &statements[i])
		}
	}
	r.patterns = sync.OnceValue(func() *glob.Set {
		set := new(glob.Set)
		for _, pattern := range patternsOf(statements) {
			set.Add(pattern)
		}
		return set
	})
	return r
}

func patternsOf(statements []statement) (patterns []string) {
	for _, s := range statements {
		patterns = append(patterns, s.Paths...)
	}
	return patterns
}

// id depends on the pattern alone, so editing one rule relabels only the pages
// that it matches.
func (r *pathRules) id(pattern string) string {
	sum := digest.Of([]byte(r.kind + " " + pattern))
	return base64.RawURLEncoding.EncodeToString(sum[:12])
}

func (r *pathRules) appendMatches(ids []string, path string) []string {
	for pattern := range r.patterns().Matches(path) {
		ids = append(ids, r.id(pattern))
	}
	return ids
}

// collect adds the rights that subject's rules give, by pattern ID. If exact is
// set, it takes only the rules that spell the subject in the same letter case.
func (r *pathRules) collect(into map[string]Rights, subject string, exact bool) {
	for _, s := range r.bySubject[strings.ToLower(subject)] {
		if exact && !slices.Contains(s.To, subject) {
			continue
		}
		for _, pattern := range s.Paths {
			into[r.id(pattern)] |= Rights(s.Rights)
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
	distinct := func(statements []statement) []string {
		return slices.Compact(slices.Sorted(slices.Values(patternsOf(statements))))
	}
	return canon.Digest([][]string{distinct(g.Grants), distinct(g.Denies)}).String()
}

func (g *grants) resolve(p Principal, labels []string) ([]Rights, error) {
	granted, denied := map[string]Rights{}, map[string]Rights{}
	// The file may spell its own names in any case. An identity provider's could
	// differ in nothing else, so they gain a grant only as it spells them.
	add := func(subject string, vouched bool) {
		g.granted.collect(granted, subject, vouched)
		g.denied.collect(denied, subject, false)
	}
	groups, listed := g.Members[p.Name]
	if g.Boundary == nil && (p.Name == "" || !listed && !p.External) {
		return nil, ErrUnknownPrincipal
	}
	add(everyone, false)
	add("user:"+p.Name, !listed)
	for _, group := range groups {
		add("group:"+group, false)
	}
	if p.External {
		for _, group := range p.Groups {
			add("group:"+group, true)
		}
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
