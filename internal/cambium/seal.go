package cambium

import (
	"bytes"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/digest"
)

// A seal is a line of the journal or the manifest that Cambium keeps when it
// moves old receipts into cold segments.
type seal struct {
	Receipt string `json:"seal_receipt"`
	Phase   string `json:"phase"`
	Segment string `json:"segment"`
	Hash    string `json:"segment_sha256"`
	line    []byte
}

// parseSeals returns a file's lines, as a []seal.
func parseSeals(name string, data []byte) (any, error) {
	var seals []seal
	for i, line := range bytes.Split(data, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		s := seal{line: line}
		if json.Unmarshal(line, &s) != nil {
			return nil, invalid("%s:%d is not a record of a seal; restore the file", name, i+1)
		}
		seals = append(seals, s)
	}
	return seals, nil
}

// checkJournal refuses an interrupted seal.
func checkJournal(parsed map[string]any) error {
	journal, _ := parsed[sealJournal].([]seal)
	open := map[string]bool{}
	for _, s := range journal {
		switch s.Phase {
		case "begin":
			open[s.Receipt] = true
		case "complete":
			delete(open, s.Receipt)
		default:
			return invalid("%s has a seal in an unknown phase; restore the file, or upgrade cambium-retrieve", sealJournal)
		}
	}
	if len(open) > 0 {
		return midWrite("%s shows a seal that has begun and is not complete; %s", sealJournal, waitOrRecover)
	}
	return nil
}

// checkSeals refuses segments other than those sealed, since a lost one might have
// held a correction. A seal's receipt is never sealed itself. It vouches for its
// rows of the manifest, and each row for a segment.
func (t *task) checkSeals(files inventory, parsed map[string]any) error {
	manifest, _ := parsed[sealManifest].([]seal)
	sealed, rows := map[string]bool{}, map[string][]byte{}
	for _, s := range manifest {
		rows[s.Receipt] = append(append(rows[s.Receipt], s.line...), '\n')
		if !isSegment(s.Segment) {
			continue // the detail of a close, which holds no receipts
		}
		if f := files.find(s.Segment); f == nil || f.Hash.String() != s.Hash {
			return invalid("a segment that %s lists is missing or altered; restore it", sealManifest)
		}
		sealed[s.Segment] = true
	}
	for id, text := range rows {
		if r := t.receipts[id]; r == nil || r.sealed || r.sealRows != digest.Of(text).String() {
			return invalid("no seal receipt vouches for %s as it is: %s", sealManifest, handEdit)
		}
	}
	for _, r := range t.receipts {
		if r.sealRows != "" && rows[r.id] == nil {
			return invalid("%s lacks the rows of a seal that has a receipt; restore %s", sealManifest, coldDir)
		}
	}
	for _, f := range files {
		if isSegment(f.Path) && !sealed[f.Path] {
			return invalid("%s is not listed in %s; recover with Cambium's tools", f.Path, sealManifest)
		}
	}
	return nil
}
