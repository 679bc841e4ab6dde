package schema_test

import (
	"errors"
	"io/fs"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/diagnosis"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/feed"
	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/internal/intoto"
	"github.com/cambium-retrieve/retrieve/internal/schema"
	"github.com/cambium-retrieve/retrieve/internal/schema/schematest"
	"github.com/cambium-retrieve/retrieve/manifest"
)

func TestPublishedFormats(t *testing.T) {
	schematest.Published(t, "manifest", "An eligible consumer manifest", schema.Exact[manifest.Manifest]())
	schematest.Published(t, "feed", "A change and invalidation feed", schema.Exact[feed.Feed]())
	schematest.Published(t, "envelope", "A signed citation", schema.Exact[envelope.Envelope]())
	schematest.Published(t, "results", "The results of a search", schema.Exact[retrieve.Results]())
	schematest.Published(t, "signed", "The DSSE envelope of an attestation, a record entry or an anchor", schema.Exact[attest.Signed]())
	schematest.Published(t, "attestation", "The payload of an attestation", schema.Exact[intoto.Statement[attest.AppliedView]]())
	schematest.Published(t, "record-entry", "The payload of an entry in the operator's record", schema.Exact[attest.Entry]())
	schematest.Published(t, "anchor", "The payload of the record's anchor", schema.Exact[attest.Anchor]())
	schematest.Published(t, "diagnosis", "Exclusion diagnostics", schema.Exact[diagnosis.Report]())
	schematest.Published(t, "conformance-record", "The record of a passing conformance run", schema.Exact[attest.Conformance]())
	schematest.Published(t, "conformance-report", "The report of a conformance run", schema.Exact[conformance.Report]())
}

// The schemas take every good vector, and refuse every one that is badly encoded.
func TestSchemasAgreeWithVectors(t *testing.T) {
	beyondSchemas := []string{"a score with seven decimals", "a score of 1e-7", "a time that never was"}
	for file, name := range map[string]string{
		"manifests.json": "manifest", "feeds.json": "feed", "envelopes.json": "envelope",
		"attestations.json": "attestation", "conformance.json": "conformance-record",
	} {
		data, err := fs.ReadFile(fixtures.Vectors(), file)
		must(t, err)
		var vectors []struct {
			Name, Input, Error string
			Rules              []string
		}
		must(t, json.Unmarshal(data, &vectors, json.MatchCaseInsensitiveNames(true)))
		s, accepted, refused := schematest.Load(t, name), 0, 0
		for _, v := range vectors {
			good, document := v.Error == "", []byte(v.Input)
			encoding := slices.ContainsFunc(v.Rules, func(rule string) bool { return rule == "ENC-3" || rule == "ENC-4" || rule == "ENC-5" })
			if !good && (!encoding || slices.Contains(beyondSchemas, v.Name)) {
				continue
			}
			var err error
			if name == "attestation" {
				err = schematest.Validate(schematest.Load(t, "signed"), document)
				var signed struct{ Payload []byte }
				must(t, json.Unmarshal(document, &signed, json.MatchCaseInsensitiveNames(true)))
				document = signed.Payload
			}
			switch err = errors.Join(err, schematest.Validate(s, document)); {
			case (err == nil) != good:
				t.Errorf("%s, %q: want %q, got %v", file, v.Name, v.Error, err)
			case good:
				accepted++
			default:
				refused++
			}
		}
		if accepted == 0 || refused == 0 {
			t.Errorf("%s: %d accepted and %d refused", file, accepted, refused)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
