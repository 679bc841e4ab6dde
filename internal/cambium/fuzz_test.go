package cambium

import (
	"bytes"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

func FuzzReceipts(f *testing.F) {
	f.Add(`{"receipt_id":"a","result":"pass","check":"evidence_invalidation","subjects":[{"receipt_id":"b"},1]}`)
	f.Add(`{"receipt\u005fid":"\u0061","tool":"apply_delta","check":"delta_apply","property_events":[{"path":[]}]}`)
	f.Add(`{"receipt_id":1,"closed_list_evidence":{"a":["b"]},"receipt_id":"a"} `)
	f.Fuzz(func(t *testing.T, line string) {
		if strings.Contains(line, "\n") || strings.TrimSpace(line) == "" {
			return
		}
		var whole struct {
			ID    string `json:"receipt_id"`
			Check string `json:"check"`
		}
		got, err := parseReceipts("r.jsonl", []byte(line))
		if json.Unmarshal([]byte(line), &whole) == nil && whole.ID != "" && whole.Check != correction && (err != nil || got.([]receipt)[0].id != whole.ID) {
			t.Fatalf("got %v, %v; want the ID %q", got, err, whole.ID)
		}
		_, _ = parseSeals("s.jsonl", []byte(line))
	})
}

// Whatever may be served of a page is covered by its fingerprint.
func FuzzFingerprint(f *testing.F) {
	for _, seed := range []string{"# A\n", "---\na: [1, b]\n---\n# A\n", "---\n---\nA\n---\nB", "---\na: 1\n...\n# A\n---\nB", "\uFEFF---\r\na:\r\n---"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		sum, err := Fingerprint("a.md", data)
		if err != nil {
			return
		}
		if p, _ := readPage("a.md", data); p.body < len(data) {
			edited := bytes.Clone(data)
			edited[p.body] ^= 0x40
			if other, err := Fingerprint("a.md", edited); err == nil && other == sum {
				t.Fatal("the fingerprint misses an edit of the body")
			}
		}
	})
}

func FuzzState(f *testing.F) {
	f.Add("schema_version: 1\npages:\n- path: a\n- path: a\nopen_gaps:\n- page: a\n")
	f.Add("## Profile Identity\n- `profile_id`: `a`\n## Implemented Slots\n- `Profile Scope`: [[s.md]]\n## Logical Architecture\n|a|b|\n|-|-|\n|c|d;e|")
	f.Add("schema_version = 1\nprofile_id = 'a'\n[[slots.profile-scope.logical_architecture]]\ndirectories = ['b']")
	f.Fuzz(func(t *testing.T, text string) {
		if l, err := parseLedger(ledgerFile, []byte(text)); (l == nil) == (err == nil) {
			t.Fatalf("got %v, %v", l, err)
		}
		_, _ = tomlProfile("profile.toml", text)
		_, _ = markdownProfile("profile.md", text, func(string) (string, error) { return text, nil })
	})
}
