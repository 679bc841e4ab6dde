// Package gatecase holds the cases that run an adapter behind the gate, on a real
// workspace, as a RAG builder would.
package gatecase

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/conformance/internal/oracle"
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/aside"
	"github.com/cambium-retrieve/retrieve/manifest"
)

const policy = `schema: cambium-retrieval/v1
corpus: conformance
include: ["**/*.md"]
policy: eligibility.rego
facts:
  status: {from: frontmatter.status, type: string, values: [approved, draft, retired]}
  review_by: {from: frontmatter.review_by, type: date}
classes:
  "*": data.conformance.decision
references:
  sources: {from: frontmatter.sources, depends: true}
disclosure:
  fields: [sources, eligibility]
  diagnostics: true
  aggregates: [{group_by: outcome, min_bucket: %d}]
# edition %d
`

const rego = `package conformance

decision := {"outcome": "ineligible", "reason": "overdue"} if {
	input.facts.review_by <= input.as_of
} else := {"outcome": "eligible", "reason": "approved"} if {
	input.facts.status == "approved"
} else := {"outcome": "diagnostic-only", "reason": "draft"} if {
	input.facts.status == "draft"
} else := {"outcome": "ineligible", "reason": "retired"}
`

// alice is the audience of a scoped index.
const alice = "alice"

// Every case starts with these pages. Staff, who are alice and bob, may read
// docs, which is also the boundary. Only bob may read hr, and mallory nothing.
const zoo, band, pay = "docs/zoo.md", "docs/band.md", "hr/pay.md"

// A bench is a workspace, its retriever, and what the oracle makes of them.
type bench struct {
	*trial.T
	retriever *retrieve.Retriever
	index     *meddledIndex
	host      *meddledHost
	clock     time.Time
	moves     int  // how often the workspace and its state have been moved
	recorded  bool // whether there are conformance records

	now    oracle.Workspace
	synced *oracle.Workspace // as of the last sync that held; nil if there is no index to speak of
	// unsure says that the index may differ from synced, and expired that its
	// read-back is too old.
	unsure, expired bool

	told  map[string]*answer // to each principal, last
	cited []citation
}

// A citation is an envelope, and the file that it was cut from.
type citation struct {
	envelope.Envelope
	file string
}

func newBench(t *trial.T) *bench {
	b := &bench{T: t, clock: time.Date(2030, 1, 1, 23, 59, 0, 0, time.UTC), recorded: true, told: map[string]*answer{}}
	b.now = oracle.Workspace{World: oracle.NewWorld(), Pages: map[string]oracle.Page{}, Date: b.clock.Format(time.DateOnly)}
	b.now.Grant("group:staff", "docs", "read", "sources")
	b.now.Grant("group:hr", "hr", "read", "sources", "eligibility")
	if t.Mode == manifest.PreBounded {
		b.now.Bound("public-docs", oracle.NewAccess("docs", "sources"))
	}
	b.write("eligibility.rego", rego)
	b.writePolicy()
	b.writeGrants()
	b.save(zoo, page("otter", "falcon"))
	b.save(band, page("violin"))
	b.save(pay, page("saffron"))

	store := t.OpenAdapter(trial.Describes, t.Home("store"))
	b.index, b.host = &meddledIndex{Adapter: store}, &meddledHost{Host: host.NewFile(b.grantsFile())}
	b.open()
	return b
}

func (b *bench) open() {
	options := retrieve.Options{
		Index: func(context.Context, adapter.Home) (adapter.Adapter, error) { return b.index, nil },
		Host:  b.host,
		State: filepath.Join(b.Dir, fmt.Sprint("state", b.moves)),
		Now:   func() time.Time { return b.clock },
		// The watcher has no bearing on an adapter, and a system has few to give.
		NoWatch: true,
	}
	if b.Mode == manifest.Scoped {
		options.ScopedTo = alice
	}
	ctx := b.Ctx
	if b.recorded {
		ctx = aside.Provisional.With(ctx, true)
	}
	r, err := retrieve.Open(ctx, b.path(""), options)
	b.Must(err)
	b.retriever = r
	b.Cleanup(func(context.Context) { _ = r.Close() }) // a restart may have closed it
}

// restart closes the retriever, and opens another after meanwhile.
func (b *bench) restart(meanwhile func()) {
	b.Must(b.retriever.Close())
	meanwhile()
	b.open()
}

func (b *bench) path(name string) string {
	return filepath.Join(b.Dir, fmt.Sprint("workspace", b.moves), filepath.FromSlash(name))
}

// write keeps the file's time of modification, as some tools do.
func (b *bench) write(name, content string) {
	path, fixed := b.path(name), time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	b.Must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600), os.Chtimes(path, fixed, fixed)))
}

func (b *bench) save(name string, p oracle.Page) {
	file, _ := p.Render()
	b.write(name, file)
	b.now.Pages[name] = p
}

func (b *bench) remove(name string) {
	b.Must(os.RemoveAll(b.path(name)))
	delete(b.now.Pages, name)
}

func (b *bench) writePolicy() {
	b.write("retrieval.yaml", fmt.Sprintf(policy, oracle.MinBucket, b.now.Policy))
}

func (b *bench) grantsFile() string { return filepath.Join(b.Dir, "grants.json") }

func (b *bench) writeGrants() { b.Must(os.WriteFile(b.grantsFile(), b.now.File(), 0o600)) }

func page(sections ...string) oracle.Page {
	return oracle.Page{Sections: sections, Status: "approved", ReviewBy: "2999-01-01", Newline: "\n"}
}
