package cambium

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/cambium/subset"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// handEdit is the usual reason for a state file's hash to be wrong.
const handEdit = "it was edited by hand, or its line endings were converted; restore it"

// parseState reads any of the four state files as far as their schema version.
func parseState(name string, data []byte) (subset.Value, error) {
	if bytes.HasPrefix(data, []byte("\uFEFF")) {
		return subset.Value{}, invalid("%s starts with a byte order mark, which Cambium never writes; restore it", name)
	}
	doc, err := subset.Parse(string(data))
	if err != nil {
		return doc, invalid("%s is not in Cambium's YAML subset: %v", name, err)
	}
	if schema := doc.Get("schema_version").Text(); schema != "1" && schema != "2" {
		return doc, invalid("%s has schema_version %.20q, and this release reads 1 and 2; upgrade cambium-retrieve", name, schema)
	}
	return doc, nil
}

// checkKeys refuses an unknown key, which might invalidate something unseen.
func checkKeys(name string, doc subset.Value, known ...string) error {
	for key, value := range doc.All() {
		if !slices.Contains(known, key) {
			return invalid("%s:%d has a top-level key that this release does not know; restore the file, or upgrade cambium-retrieve", name, value.Line())
		}
	}
	return nil
}

// standards is the Standards state.
type standards struct {
	Schema            string
	Version, Revision string
	Manifest          string // of the selected Profile
	Receipt           string // of the latest adoption
	Hash              digest.Digest
}

// identity returns the field by which the other state files name the Standards.
func (s standards) identity() (field, value string) {
	if s.Schema == "1" {
		return "standards_version", s.Version
	}
	return "upstream_revision_id", s.Revision
}

var profileID = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]*$`)

func readStandards(t tree.Tree) (*file, standards, error) {
	data, stamp, err := read(t, standardsFile)
	if errors.Is(err, errChanged) {
		err = invalid("%s is missing, so no Standards or Profile are adopted; restore it", standardsFile)
	}
	if err != nil {
		return nil, standards{}, err
	}
	doc, err := parseState(standardsFile, data)
	if err != nil {
		return nil, standards{}, err
	}
	s := standards{
		Schema:   doc.Get("schema_version").Text(),
		Version:  doc.Get("standards_version").Text(),
		Revision: doc.Get("upstream_revision_id").Text(),
		Manifest: doc.Get("selected_profile_manifest").Text(),
		Receipt:  doc.Get("latest_adoption_receipt").Text(),
		Hash:     digest.Of(data),
	}
	return &file{standardsFile, stamp, s.Hash, len(data)}, s, s.check(doc)
}

func (s standards) check(doc subset.Value) error {
	field, _ := s.identity()
	required := []string{"schema_version", "state_revision", "status", "effective_date", "selected_profile_manifest", "latest_adoption_receipt", field}
	for _, key := range required {
		if doc.Get(key).Text() == "" {
			return invalid("%s has no %s; restore it", standardsFile, key)
		}
	}
	dir, name := path.Dir(s.Manifest), path.Base(s.Manifest)
	switch {
	case doc.Get("status").Text() != "approved":
		return invalid("%s does not have the status approved", standardsFile)
	case (doc.Get("upstream_source_ref").Text() == "") != (s.Revision == ""):
		return invalid("%s needs both upstream_source_ref and upstream_revision_id, or neither", standardsFile)
	case !fs.ValidPath(s.Manifest) || !strings.HasPrefix(dir, "profiles/") || !profileID.MatchString(path.Base(dir)),
		name != "profile.md" && name != "profile.toml":
		return invalid("%s must select profiles/<id>/profile.md or profiles/<id>/profile.toml", standardsFile)
	case s.Schema == "2" && path.Dir(dir) != "profiles":
		return invalid("%s selects an example Profile, which Cambium refuses under schema 2", standardsFile)
	}
	return checkKeys(standardsFile, doc, append(required, "upstream_source_ref", "upstream_revision_id")...)
}

// adoption checks the state against the receipt that adopted it, and returns the
// Profile hash that was adopted with it.
func (s standards) adoption(t *task) (digest.Digest, error) {
	switch r := t.receipts[s.Receipt]; {
	case r == nil && s.Schema == "1" && !t.readopted:
		return digest.Digest{}, nil // Cambium accepts a seeded state until a task adopts another
	case r == nil:
		return digest.Digest{}, invalid("the adoption receipt that %s names is not under %s; restore it", standardsFile, receiptsDir)
	case !r.passed || t.corrected[r.id]:
		return digest.Digest{}, invalid("the adoption receipt that %s names did not pass, or was invalidated", standardsFile)
	case !r.makes(adopts(s.Hash.String())):
		return digest.Digest{}, invalid("%s is not the file that its adoption receipt vouches for: %s", standardsFile, handEdit)
	default:
		return r.profile, nil
	}
}
