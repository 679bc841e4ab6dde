package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/diagnosis"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/policy"
)

// Explain returns the explanation of a page, if the principal may have it.
func (v *View) Explain(p *corpus.Page, rules *policy.Policy) (diagnosis.Explanation, bool) {
	if p == nil || !v.Rights(p.Labels).Has(host.Objects) {
		return diagnosis.Explanation{}, false
	}
	e := diagnosis.Explanation{Path: p.Path, Outcome: p.Outcome().String(), Reason: v.reason(p), Detail: p.Own.Detail, Rule: p.Rule}
	if p.Block.Reason != "" {
		e.Detail = v.blockDetail(p)
	}
	facts := v.facts(p)
	for _, name := range slices.Sorted(maps.Keys(facts)) {
		e.Facts = append(e.Facts, diagnosis.Fact{Name: name, Value: facts[name], Owner: rules.Owner(name)})
	}
	return e, true
}

// sourceExcluded stands for any reason that would describe a hidden source.
const sourceExcluded = "source-excluded"

func (v *View) reason(p *corpus.Page) string {
	if p.Block.Reason == "" {
		return p.Own.Reason
	}
	if !v.diagnoses(p.Names[p.Block.Source]) {
		return sourceExcluded
	}
	return p.Block.Reason
}

func (v *View) diagnoses(source corpus.Name) bool {
	return source.Kind == corpus.Opaque || v.Rights(source.Labels).Has(host.Objects)
}

func (v *View) blockDetail(p *corpus.Page) string {
	source := p.Names[p.Block.Source]
	switch v.reason(p) {
	case corpus.SourceMissing:
		return fmt.Sprintf("it depends on %q, which is not a page in scope; mend or remove that reference", source.Text)
	case corpus.SourceCycle:
		return fmt.Sprintf("it depends on %q, whose sources lead round in a circle; remove one of those references", source.Path)
	case sourceExcluded:
		return "one of the sources that it depends on is missing, ambiguous or excluded; check its references"
	}
	return fmt.Sprintf("it depends on %q, which is %s", source.Path, v.Corpus.Page(source.Path).Outcome())
}

// Diagnose returns the excluded pages that the principal may have explained, and
// counts of the rest that they may have counted.
func (v *View) Diagnose(rules *policy.Policy) ([]diagnosis.Explanation, []diagnosis.Bucket) {
	if v.Readable == 0 {
		return nil, nil
	}
	var explained []diagnosis.Explanation
	// Explained pages are left out of the counts, or subtracting them would lay
	// a small remainder bare.
	var counted []*corpus.Page
	for p := range v.Corpus.Pages() {
		if p.Eligible() {
			continue
		}
		if e, ok := v.Explain(p, rules); ok {
			explained = append(explained, e)
		} else if v.Rights(p.Labels).Has(host.Aggregates) {
			counted = append(counted, p)
		}
	}
	slices.SortFunc(explained, func(a, b diagnosis.Explanation) int { return strings.Compare(a.Path, b.Path) })

	// One grouping only, and no total: a suppressed bucket would follow from either.
	for _, grouping := range v.Corpus.Disclosure.Aggregates {
		if buckets := v.buckets(counted, grouping); len(buckets) > 0 {
			return explained, buckets
		}
	}
	return explained, nil
}

func (v *View) buckets(pages []*corpus.Page, grouping policy.Aggregate) []diagnosis.Bucket {
	counts := map[string]int{}
	for _, p := range pages {
		switch grouping.GroupBy {
		case "outcome":
			counts[p.Outcome().String()]++
		case "reason":
			counts[v.reason(p)]++
		case "class":
			counts[p.Class]++
		}
	}
	var buckets []diagnosis.Bucket
	for _, value := range slices.Sorted(maps.Keys(counts)) {
		if counts[value] >= grouping.MinBucket {
			buckets = append(buckets, diagnosis.Bucket{GroupBy: grouping.GroupBy, Value: value, Count: counts[value]})
		}
	}
	return buckets
}
