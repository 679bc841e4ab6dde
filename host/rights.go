package host

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// Rights is a set of rights on a page. In JSON it is a list of their names.
type Rights uint8

// The rights. Those to a field, and Objects, count only together with Read.
const (
	Read        Rights = 1 << iota // retrieve the page
	Sources                        // see its sources
	Claims                         // see its claims
	Eligibility                    // see why it is eligible
	Trace                          // see how it was found
	Aggregates                     // count it among the excluded
	Objects                        // see that it is excluded, and why
)

// Fields holds the rights to every auxiliary field.
const Fields = Sources | Claims | Eligibility | Trace

var rightNames = []string{"read", "sources", "claims", "eligibility", "trace", "aggregates", "objects"}

// ParseRights returns the rights with these names.
func ParseRights(names ...string) (Rights, error) {
	var r Rights
	for _, name := range names {
		i := slices.Index(rightNames, name)
		if i < 0 {
			return 0, fmt.Errorf("unknown right %q", name)
		}
		r |= 1 << i
	}
	return r, nil
}

// Has reports whether r includes all of want.
func (r Rights) Has(want Rights) bool { return r&want == want }

// Names lists the rights, in the order of their constants.
func (r Rights) Names() []string {
	var names []string
	for i, name := range rightNames {
		if r.Has(1 << i) {
			names = append(names, name)
		}
	}
	return names
}

func (r Rights) String() string { return strings.Join(r.Names(), ",") }

// MarshalJSON implements [encoding/json.Marshaler].
func (r Rights) MarshalJSON() ([]byte, error) { return json.Marshal(r.Names()) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (r *Rights) UnmarshalJSON(data []byte) error {
	var names []string
	err := json.Unmarshal(data, &names)
	if err == nil {
		*r, err = ParseRights(names...)
	}
	return err
}
