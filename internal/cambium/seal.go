package cambium

import (
	"bytes"

	"github.com/go-json-experiment/json"
)

// A seal is a line of the journal or the manifest that Cambium keeps when it
// moves old receipts into cold segments.
type seal struct {
	Receipt string `json:"seal_receipt"`
	Phase   string `json:"phase"`
	Segment string `json:"segment"`
	Hash    string `json:"segment_sha256"`
}

// parseSeals returns a file's lines, as a []seal.
func parseSeals(name string, data []byte) (any, error) {
	var seals []seal
	for i, line := range bytes.Split(data, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var s seal
		if json.Unmarshal(line, &s) != nil {
			return nil, invalid("%s:%d is not a record of a seal; restore the file", name, i+1)
		}
		seals = append(seals, s)
	}
	return seals, nil
}

// checkSeals refuses an interrupted seal, and segments other than those sealed.
// A lost segment might have held a correction.
func checkSeals(files inventory, parsed map[string]any) error {
	journal, _ := parsed[sealJournal].([]seal)
	open := map[string]bool{}
	for _, s := range journal {
		switch s.Phase {
		case "begin":
			open[s.Receipt] = true
		case "complete":
			delete(open, s.Receipt)
		}
	}
	if len(open) > 0 {
		return midWrite("%s shows a seal that has begun and is not complete; %s", sealJournal, waitOrRecover)
	}

	manifest, _ := parsed[sealManifest].([]seal)
	sealed := map[string]bool{}
	for _, s := range manifest {
		if !isSegment(s.Segment) {
			continue // the detail of a close, which holds no receipts
		}
		if f := files.find(s.Segment); f == nil || f.Hash.String() != s.Hash {
			return invalid("a segment that %s lists is missing or altered; restore it", sealManifest)
		}
		sealed[s.Segment] = true
	}
	for _, f := range files {
		if isSegment(f.Path) && !sealed[f.Path] {
			return invalid("%s is not listed in %s; recover with Cambium's tools", f.Path, sealManifest)
		}
	}
	return nil
}
