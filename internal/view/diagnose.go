package view

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/diagnosis"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/policy"
)

// Explain returns the explanation of a page, if the principal may have it.
func (l Lens) Explain(p *corpus.Page, rules *policy.Policy) (diagnosis.Explanation, bool) {
	if p == nil || !l.Rights(p.Labels).Has(host.Objects) {
		return diagnosis.Explanation{}, false
	}
	e := diagnosis.Explanation{Path: p.Path, Outcome: diagnosis.Outcome(p.Outcome().String()), Reason: l.reason(p), Detail: p.Own.Detail, Rule: p.Rule}
	if p.Block.Reason != "" {
		e.Detail = l.blockDetail(p)
	}
	facts := l.facts(p)
	for _, name := range slices.Sorted(maps.Keys(facts)) {
		e.Facts = append(e.Facts, diagnosis.Fact{Name: name, Value: facts[name], Owner: rules.Owner(name)})
	}
	return e, true
}

// sourceExcluded stands for any reason that would describe a hidden source.
const sourceExcluded = "source-excluded"

func (l Lens) reason(p *corpus.Page) string {
	if p.Block.Reason == "" {
		return p.Own.Reason
	}
	if !l.diagnoses(p.Names[p.Block.Source]) {
		return sourceExcluded
	}
	return p.Block.Reason
}

func (l Lens) diagnoses(source corpus.Name) bool {
	return source.Kind == corpus.Opaque || l.Rights(source.Labels).Has(host.Objects)
}

func (l Lens) blockDetail(p *corpus.Page) string {
	source := p.Names[p.Block.Source]
	switch l.reason(p) {
	case corpus.SourceMissing:
		return fmt.Sprintf("it depends on %q, which is not a page in scope; mend or remove that reference", source.Text)
	case corpus.SourceCycle:
		return fmt.Sprintf("it depends on %q, whose sources lead round in a circle; remove one of those references", source.Path)
	case sourceExcluded:
		return "one of the sources that it depends on is missing, ambiguous or excluded; check its references"
	}
	return fmt.Sprintf("it depends on %q, which is %s", source.Path, l.Corpus.Page(source.Path).Outcome())
}

// Diagnose explains the page at a path, if the principal may have that. With no
// path it explains every excluded page that they may, and counts those of the
// rest that they may have counted.
func (l Lens) Diagnose(page string, rules *policy.Policy) diagnosis.Report {
	report := diagnosis.Report{Format: diagnosis.Format, Objects: []diagnosis.Explanation{}, Aggregates: []diagnosis.Bucket{}}
	if page != "" {
		if e, ok := l.Explain(l.Corpus.Page(path.Clean(filepath.ToSlash(page))), rules); ok {
			report.Objects = append(report.Objects, e)
		}
		return report
	}
	// Explained pages are left out of the counts, or subtracting them would lay
	// a small remainder bare.
	var counted []*corpus.Page
	for _, s := range l.Corpus.Shards {
		excluded := s.Excluded()
		for i := range excluded {
			if e, ok := l.Explain(&excluded[i], rules); ok {
				report.Objects = append(report.Objects, e)
			} else if l.Rights(excluded[i].Labels).Has(host.Aggregates) {
				counted = append(counted, &excluded[i])
			}
		}
	}
	slices.SortFunc(report.Objects, func(a, b diagnosis.Explanation) int { return strings.Compare(a.Path, b.Path) })

	// One grouping only, and no total: a suppressed bucket would follow from either.
	for _, grouping := range l.Corpus.Disclosure.Aggregates {
		if buckets := l.buckets(counted, grouping); len(buckets) > 0 && l.readsAnyPage() {
			report.Aggregates = buckets
			break
		}
	}
	return report
}

func (l Lens) readsAnyPage() bool {
	for p := range l.Corpus.Pages() {
		if l.Access.ReadsAny(p.Labels) {
			return true
		}
	}
	return false
}

func (l Lens) buckets(pages []*corpus.Page, grouping policy.Aggregate) []diagnosis.Bucket {
	counts := map[string]int{}
	for _, p := range pages {
		switch grouping.GroupBy {
		case "outcome":
			counts[p.Outcome().String()]++
		case "reason":
			counts[l.reason(p)]++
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
