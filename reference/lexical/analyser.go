package lexical

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// analyserID must change whenever any text would give other terms.
const analyserID = "words/1 stemmer=english unicode=" + unicode.Version + "/" + norm.Version

const (
	maxTermBytes = 128     // a longer word is known by its beginning
	maxMemo      = 1 << 18 // entries, past which an analyser starts afresh
)

// An analyser turns text into terms, the same way for chunks and queries. It
// drops no common words: BM25 gives them little weight, and a query may have no
// others. It is for one goroutine.
type analyser struct {
	byWord  map[string][]*term // the memo: a word as written, and its terms
	byText  map[string]*term
	counted []*term
}

type term struct {
	text  string
	count int // in the text last counted
}

func newAnalyser() *analyser {
	return &analyser{byWord: map[string][]*term{}, byText: map[string]*term{}}
}

// count returns the distinct terms of text. They are valid until the next call.
func (a *analyser) count(text string) []*term {
	if len(a.byWord) > maxMemo || len(a.byText) > maxMemo {
		*a = *newAnalyser()
	}
	for _, t := range a.counted {
		t.count = 0
	}
	a.counted = a.counted[:0]
	for word := range words(text) {
		terms, ok := a.byWord[word]
		if !ok {
			terms = a.learn(word)
		}
		for _, t := range terms {
			if t.count++; t.count == 1 {
				a.counted = append(a.counted, t)
			}
		}
	}
	return a.counted
}

func (a *analyser) learn(word string) (terms []*term) {
	for text := range termsOf(word) {
		t := a.byText[text]
		if t == nil {
			t = &term{text: strings.Clone(text)} // so as not to pin the chunk
			a.byText[t.text] = t
		}
		terms = append(terms, t)
	}
	if len(word) <= maxTermBytes {
		a.byWord[strings.Clone(word)] = terms
	}
	return terms
}

// queryTerms returns the distinct terms of text, sorted.
func queryTerms(text string) []string {
	var terms []string
	for word := range words(text) {
		for term := range termsOf(word) {
			// Terms become keys of the cache, where they must not pin a long query or word.
			terms = append(terms, strings.Clone(term))
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

// words yields the runs of letters, digits and marks, less any possessive "s".
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		emit := func(end int) bool {
			return end == start || end == start+1 && isPossessive(text[:end]) || yield(text[start:end])
		}
		for i := 0; i < len(text); {
			r, size := utf8.DecodeRuneInString(text[i:])
			if !inWord(r) {
				if !emit(i) {
					return
				}
				start = i + size
			}
			i += size
		}
		emit(len(text))
	}
}

func inWord(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9'
	}
	return unicode.In(r, unicode.L, unicode.N, unicode.M) || isInvisible(r)
}

// isInvisible reports whether r may stand unseen inside a word, as a soft hyphen
// or a joiner does. A zero-width space parts words.
func isInvisible(r rune) bool {
	return r != '\u200b' && unicode.In(r, unicode.Cf, unicode.Variation_Selector)
}

// isPossessive reports whether text ends in a word, an apostrophe and "s".
func isPossessive(text string) bool {
	if text[len(text)-1]|0x20 != 's' {
		return false
	}
	text = text[:len(text)-1]
	apostrophe, size := utf8.DecodeLastRuneInString(text)
	before, _ := utf8.DecodeLastRuneInString(text[:len(text)-size])
	return (apostrophe == '\'' || apostrophe == '’') && inWord(before)
}

// termsOf yields the terms of one word, which may mix scripts.
func termsOf(word string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := fold(word); rest != ""; {
			first, _ := utf8.DecodeRuneInString(rest)
			unspaced := isUnspaced(first)
			end := strings.IndexFunc(rest, func(r rune) bool { return isUnspaced(r) != unspaced || !inWord(r) })
			switch {
			case end == 0: // folding can bring in punctuation, as in ½
				rest = rest[utf8.RuneLen(first):]
				continue
			case end < 0:
				end = len(rest)
			}
			if unspaced && !grams(rest[:end], yield) || !unspaced && !yield(stem(rest[:end])) {
				return
			}
			rest = rest[end:]
		}
	}
}

var (
	// accents are the marks that writers often leave out: those of Latin, Greek
	// and Cyrillic, and the vowels of Hebrew and Arabic. In other scripts a mark
	// makes another letter.
	accents = &unicode.RangeTable{R16: []unicode.Range16{
		{Lo: 0x0300, Hi: 0x036f, Stride: 1},
		{Lo: 0x0591, Hi: 0x05c7, Stride: 1},
		{Lo: 0x0640, Hi: 0x0640, Stride: 1},
		{Lo: 0x064b, Hi: 0x065f, Stride: 1},
		{Lo: 0x0670, Hi: 0x0670, Stride: 1},
	}}
	// plainLetters respells the letters that Unicode does not decompose.
	plainLetters = strings.NewReplacer("æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ð", "d", "ħ", "h", "ı", "i", "þ", "th")
)

// fold removes differences of case, width, composition and accent.
func fold(word string) string {
	if isASCII(word) {
		return strings.ToLower(word)
	}
	bare := strings.Map(func(r rune) rune {
		if unicode.Is(accents, r) || isInvisible(r) {
			return -1
		}
		return r
	}, norm.NFKD.String(word))
	return norm.NFC.String(plainLetters.Replace(cases.Fold().String(bare)))
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}

func stem(word string) string {
	if len(word) > maxTermBytes {
		return word[:maxTermBytes]
	}
	if !isASCII(word) {
		return word
	}
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

// isUnspaced reports whether r is of a script in which spaces do not isolate
// words. Korean has spaces, but joins particles to the word before.
func isUnspaced(r rune) bool {
	return r >= 0x0e00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana,
		unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// grams yields each pair of neighbours in run, and each character that may be a
// word by itself: an ideograph, the syllable that starts a Korean word, or one
// that stands alone.
func grams(run string, yield func(string) bool) bool {
	previous := 0
	for i, r := range run {
		end := i + utf8.RuneLen(r)
		alone := unicode.Is(unicode.Han, r) || i == 0 && (end == len(run) || unicode.Is(unicode.Hangul, r))
		if alone && !yield(run[i:end]) || i > 0 && !yield(run[previous:end]) {
			return false
		}
		previous = i
	}
	return true
}
