package attest

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

func lineOf(s *Signed, err error) string { return string(must(json.Marshal(must(s, err)))) + "\n" }

// export returns the lines of a record with an issue to each principal, and its anchor.
func export(stream string, principals ...string) ([]string, *Anchor) {
	var lines []string
	a := &Anchor{Stream: d(stream), Digest: d(stream), Time: noon}
	for _, name := range principals {
		v := view()
		v.Stream, v.Principal = d(stream), name
		signed := must((&Entry{
			Number: a.Number + 1, Previous: a.Digest, Time: noon, Corpus: Corpus{Name: "acme", Files: d("files")},
			Issue: &Issue{name, v.Watermark, v.ManifestID, v.SnapshotID, must(v.Sign(key))},
		}).Sign(key))
		lines, a.Number, a.Digest = append(lines, lineOf(signed, nil)), a.Number+1, signed.Digest()
	}
	return append(lines, lineOf(a.Sign(key))), a
}

func read(lines []string, kept ...*Anchor) (principals string, err error) {
	for e, err := range ReadRecord(strings.NewReader(strings.Join(lines, "")), kept, public) {
		if err != nil {
			return "", err
		}
		principals += e.Issue.Principal
	}
	return principals, nil
}

func TestReadRecord(t *testing.T) {
	lines, _ := export("stream", "a", "b")
	empty, _ := export("stream")
	saved := "\ufeff" + strings.ReplaceAll(strings.Join(lines, ""), "\n", "\r\n\r\n")
	if got := []string{must(read(lines)), must(read([]string{saved})), must(read(empty))}; !slices.Equal(got, []string{"ab", "ab", ""}) {
		t.Errorf("got %q", got)
	}
}

// Spec: REC-1.
func TestRecordDetectsTampering(t *testing.T) {
	lines, anchor := export("stream", "a", "b", "c")
	fork, _ := export("stream", "a", "x", "c")
	tampered := map[string][]string{
		"spliced":        slices.Concat(lines[:1], fork[1:2], lines[2:]),
		"another anchor": slices.Concat(lines[:3], fork[3:]),
		"twice over":     slices.Concat(lines, lines),
	}
	for i := range lines {
		tampered[fmt.Sprint("without line ", i)] = slices.Delete(slices.Clone(lines), i, i+1)
		tampered[fmt.Sprint("repeating line ", i)] = slices.Insert(slices.Clone(lines), i, lines[i])
		tampered[fmt.Sprint("cut at line ", i)] = lines[:i]
		for j := range i {
			swapped := slices.Clone(lines)
			swapped[i], swapped[j] = swapped[j], swapped[i]
			tampered[fmt.Sprint("swapping ", i, j)] = swapped
		}
	}
	for name, lines := range tampered {
		if _, err := read(lines); !errors.Is(err, ErrBroken) {
			t.Errorf("%s: %v", name, err)
		}
	}

	issuing := func(watermark int, attester ed25519.PrivateKey) string {
		issue := &Issue{"a", watermark, d("manifest"), d("snapshot"), must(view().Sign(attester))}
		return lineOf((&Entry{Number: 1, Previous: d("stream"), Corpus: Corpus{Files: d("files")}, Issue: issue}).Sign(key))
	}
	for name, c := range map[string]struct {
		line string
		want error
	}{
		"a forged anchor":              {lineOf(anchor.Sign(otherKey)), ErrUntrusted},
		"a forged attestation":         {issuing(1, otherKey), ErrUntrusted},
		"the attestation of elsewhere": {issuing(2, key), ErrMalformed},
		"half a line":                  {lines[0][:100], ErrMalformed},
		"a huge line":                  {strings.Repeat("x", maxLineBytes+1), ErrMalformed},
	} {
		if _, err := read([]string{"\n", c.line}); !errors.Is(err, c.want) || !strings.HasPrefix(err.Error(), "line 2: ") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// The operator has the key, so only an anchor that they do not hold can show these.
//
// Spec: REC-2.
func TestKeptAnchorDetectsARewrite(t *testing.T) {
	_, kept := export("stream", "a", "b")
	for record, sound := range map[string]bool{"stream a b": true, "stream a b c": true, "stream a": false, "stream b a": false, "stream a c d": false, "other a b": false, "other": false} {
		words := strings.Fields(record)
		lines, _ := export(words[0], words[1:]...)
		must(read(lines))
		if _, err := read(lines, kept); sound != (err == nil) || !sound && !errors.Is(err, ErrBroken) {
			t.Errorf("%s: %v", record, err)
		}
	}
}

func FuzzReadRecord(f *testing.F) {
	lines, _ := export("stream", "a", "b")
	f.Add(strings.Join(lines, ""))
	f.Add("{}\nnull\n")
	f.Fuzz(func(t *testing.T, record string) {
		if principals, err := read([]string{record}); err == nil && principals != "ab" {
			t.Errorf("it read %q", principals)
		}
	})
}

func ExampleReadRecord() {
	lines, kept := export("stream", "alice", "bob", "carl")
	withoutBob := strings.NewReader(lines[0] + lines[2] + lines[3])
	for e, err := range ReadRecord(withoutBob, []*Anchor{kept}, public) {
		if err != nil {
			fmt.Println(err)
			break
		}
		fmt.Println(e.Number, e.Issue.Principal)
	}
	// Output:
	// 1 alice
	// line 2: the record is broken: entry 3 stands where entry 2 should
}
