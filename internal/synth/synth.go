// Package synth generates the workspaces that benchmarks run on. Equal Corpus
// values give equal bytes, and a page does not depend on how many others there are.
//
// A page has eight frontmatter fields and five headings, which at the default
// size make five chunks. Its words follow Zipf's law, with exponent 1.1, over
// 100,000 made-up words. None is a stop word, so most queries match most chunks.
//
// Page i is in group i mod 1,000. The even groups are folders under broad/, and
// the odd ones under teams/. The principals are:
//
//	all           every page
//	half          broad/: half of the pages, through one label
//	many          teams/: the other half, through 500 labels
//	few           20 teams: 2% of the pages, through 20 labels
//	user0, ...    1 to 20 teams, and three in four of them broad/ too
//
// The counts of labels are for [FolderGrants] and at least 1,000 pages.
package synth

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"unicode"
)

const (
	groups   = 1000
	sections = 5
)

// A Corpus describes a workspace. Only Pages is required.
type Corpus struct {
	Pages      int
	Seed       uint64
	PageSize   int // the mean, in bytes; 4,096 by default
	Principals int // how many of user0, user1, ...; 10 by default
	Grants     Grants
	Bodies     [][]byte // if set, the pages take these in turn, in place of made-up text
}

// Grants is the shape of the grants file.
type Grants int

// The shapes.
const (
	FolderGrants Grants = iota // one rule for broad/, and one for each team
	PageGrants                 // also a rule, and so a label, for each page
)

// Each use of randomness has a stream of its own. Page i has stream i.
const (
	queryStream = 1<<63 + iota
	userStream
)

func (c Corpus) random(stream uint64) *rand.Rand {
	return rand.New(rand.NewPCG(c.Seed, stream*0x9e3779b97f4a7c15)) // spread out neighbouring streams
}

func folder(group int) string {
	if group%2 == 0 {
		return fmt.Sprintf("broad/g%03d", group)
	}
	return fmt.Sprintf("teams/g%03d", group)
}

func pagePath(i int) string { return fmt.Sprintf("%s/p%06d.md", folder(i%groups), i) }

// Page returns the slash-separated path and the content of page i. One page in
// 199 is a draft, the first being page 198; the rest are eligible.
func (c Corpus) Page(i int) (path string, content []byte) {
	w := newWriter(c.random(uint64(i)))
	size := cmp.Or(c.PageSize, 4096)
	status := "approved"
	if i%199 == 198 {
		status = "draft"
	}
	page := fmt.Appendf(make([]byte, 0, size*3/2), `---
title: Page %d
owner: g%03d
type: %s
status: %s
review_by: 2099-%02d-01
classification: %s
language: %s
licence: %s
---
`, i, i%groups, w.pick("policy", "guide", "runbook"), status, 1+w.IntN(12),
		w.pick("public", "internal", "confidential"), w.pick("en", "en-GB", "en-US"), w.pick("owned", "cc-by"))
	if len(c.Bodies) > 0 {
		return pagePath(i), append(page, c.Bodies[i%len(c.Bodies)]...)
	}
	mean := max(1, (size-len(page))/sections)
	for section := range sections {
		end := len(page) + mean/2 + w.IntN(mean)
		page = append(page, "\n## "[:2+min(section, 1)]...)
		page = append(w.appendWords(append(page, ' '), 3), "\n\n"...)
		for {
			page = append(w.appendWords(page, 6+w.IntN(10)), ".\n"...)
			if len(page)+meanSentence/2 >= end {
				break
			}
			if w.IntN(5) == 0 {
				page = append(page, '\n')
			}
		}
	}
	return pagePath(i), page
}

// Queries returns n queries, each of two to four words from the text of one page.
func (c Corpus) Queries(n int) []string {
	r := c.random(queryStream)
	queries, texts := make([]string, n), map[int][]string{} // a few large pages come up again and again
	for i := range queries {
		at := r.IntN(c.Pages)
		if texts[at] == nil {
			_, page := c.Page(at)
			_, body, _ := strings.Cut(string(page), "\n---\n")
			texts[at] = strings.FieldsFunc(body, func(r rune) bool { return !unicode.IsLetter(r) })
		}
		text := texts[at]
		words := make([]string, 2+r.IntN(3))
		for j := range words {
			words[j] = text[r.IntN(len(text))]
		}
		queries[i] = strings.Join(words, " ")
	}
	return queries
}

// A writer makes up text.
type writer struct {
	*rand.Rand
	words []string
	ranks *rand.Zipf
}

const meanSentence = 70 // bytes, roughly

func newWriter(r *rand.Rand) writer {
	words := vocabulary()
	return writer{r, words, rand.NewZipf(r, 1.1, 1, uint64(len(words)-1))}
}

func (w writer) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w writer) appendWords(text []byte, n int) []byte {
	for range n {
		text = append(append(text, w.words[w.ranks.Uint64()]...), ' ')
	}
	return text[:len(text)-1]
}

// vocabulary lists the words, commonest first. As in English, those are the shortest.
var vocabulary = sync.OnceValue(func() []string {
	const consonants, vowels, endings = "bdfghjklmnprstvz", "aeiou", "bgkpvz" // no English suffix ends so
	r := rand.New(rand.NewPCG(1, 1))
	words, seen := make([]string, 0, 100_000), map[string]bool{}
	for len(words) < cap(words) {
		syllables := 3 + r.IntN(2)
		if len(words) < 5 {
			syllables = 1
		} else if len(words) < 200 {
			syllables = 2
		}
		var word []byte
		for range syllables {
			word = append(word, consonants[r.IntN(len(consonants))], vowels[r.IntN(len(vowels))])
		}
		if text := string(append(word, endings[r.IntN(len(endings))])); !seen[text] {
			words, seen[text] = append(words, text), true
		}
	}
	return words
})

// Sizes returns the corpora that a benchmark should run on: 1,000 and 10,000
// pages, and 100,000, which takes minutes, if CAMBIUM_BENCH_LARGE is set.
func Sizes() []Corpus {
	sizes := []Corpus{{Pages: 1000}, {Pages: 10_000}}
	if os.Getenv("CAMBIUM_BENCH_LARGE") != "" {
		sizes = append(sizes, Corpus{Pages: 100_000})
	}
	return sizes
}
