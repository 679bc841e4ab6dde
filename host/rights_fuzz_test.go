package host_test

import (
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/host"
)

// A list of rights gives those that it names, and no others.
func FuzzRights(f *testing.F) {
	for _, seed := range []string{`["read","trace"]`, `[]`, `null`, `["Read"]`, `127`, `["read","read"]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var rights host.Rights
		if json.Unmarshal(data, &rights) != nil {
			return
		}
		var names []string
		err := json.Unmarshal(data, &names)
		slices.Sort(names)
		if err != nil || !slices.Equal(slices.Compact(names), slices.Sorted(slices.Values(rights.Names()))) {
			t.Errorf("%s gives %v, %v", data, rights, err)
		}
	})
}
