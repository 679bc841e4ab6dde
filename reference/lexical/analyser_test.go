package lexical

import (
	"slices"
	"strings"
	"testing"
)

var languages = []struct {
	text  string
	finds []string
}{
	{"Employees are running the policies", []string{"employee", "runs", "POLICY", "employee's", "employee’s"}},
	{"To be, or not to be", []string{"to be or not to be", "not"}},
	{"Le café de l'école", []string{"cafe", "CAFÉ", "cafe\u0301", "ｃａｆｅ", "cafés", "ecole"}},
	{"re\u0301sume\u0301 ｆｕｌｌ１２ oﬃce", []string{"résumé", "resume", "full12", "office"}},
	{"Straße Łódź smørrebrød İstanbul Việt", []string{"STRASSE", "lodz", "smorrebrod", "istanbul", "viet"}},
	{"hyphen\u00adation, snake_case\u200bparted", []string{"hyphenation", "snake", "parted"}},
	{"Новая ёлка", []string{"НОВАЯ", "елка"}},
	{"Ο δρόμος", []string{"ΔΡΟΜΟΣ"}},
	{"كِتَاب שָׁלוֹם", []string{"كتاب", "שלום"}},
	{"हिन्दी किताब", []string{"किताब"}},
	{"我的猫喜欢吃鱼，用Kubernetes部署", []string{"猫", "鱼", "喜欢", "kubernetes", "部署"}},
	{"東京でデータベースをつかう", []string{"東京", "データベース", "ﾃﾞｰﾀ", "テ\u3099ータ", "つかう"}},
	{"직원은 휴가를 신청하고 책을 읽는다", []string{"휴가", "휴가는", "직원", "책", "책이", "\u1112\u1172\u1100\u1161"}},
	{"นโยบายการลางาน", []string{"นโยบาย", "ลางาน"}},
	{"EIP-1559 (label:secret) +x* /a.b/", []string{"1559", "eip-1559", "label:secret", `"x*`, "-x"}},
	{"Bob's \xff\xfe bytes", []string{"bytes", "bob"}},
	{"0x" + strings.Repeat("ab", 32), []string{"0X" + strings.Repeat("AB", 32)}},
	{strings.Repeat("z", 1<<20) + " tail", []string{"tail", strings.Repeat("z", 1<<20)}},
	{strings.Repeat("字", 1<<14) + " q" + strings.Repeat("\u0301", 1<<14), []string{"字", "q"}},
}

func TestEachQueryFindsItsTextAlone(t *testing.T) {
	l, batch := open(t, t.TempDir()), batchOf(1)
	for _, language := range languages {
		batch.Put = append(batch.Put, passage(language.text, "staff"))
	}
	check(t, l.Apply(t.Context(), batch))
	for _, language := range languages {
		for _, query := range language.finds {
			if hits := search(t, l, asStaff(query)).Hits; len(hits) != 1 || hits[0].ID != id(language.text) {
				t.Errorf("%.40q has %d hits, want only %.40q", query, len(hits), language.text)
			}
		}
	}
	for _, query := range []string{"", " ", "*", "emp*", "/.*/", "-absent", "staff", "=staff", "alice's", "狗", "कताब", "0x" + strings.Repeat("ab", 31) + "ac"} {
		expect(t, l, stamp(1), query, 0)
	}
}

func FuzzAnalyser(f *testing.F) {
	for _, language := range languages {
		f.Add(language.text[:min(len(language.text), 500)])
	}
	f.Add("½ ﷺ ㈱ 's s' \u0301 \u200d")
	f.Fuzz(func(t *testing.T, text string) {
		a := newAnalyser()
		for range 2 { // the second time from the memo
			var indexed []string
			for _, term := range a.count(text) {
				if term.text == "" || len(term.text) > maxTermBytes || term.count < 1 {
					t.Errorf("bad term %+v", term)
				}
				indexed = append(indexed, term.text)
			}
			if slices.Sort(indexed); !slices.Equal(indexed, queryTerms(text)) {
				t.Errorf("indexed as %q, but searched as %q", indexed, queryTerms(text))
			}
		}
	})
}
