package schema_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/schema"
	"github.com/cambium-retrieve/retrieve/internal/schema/schematest"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

// The Host's is published by its own package, which alone can see its types.
func TestPublishedAdapterProtocol(t *testing.T) {
	none := schema.For[struct{}]
	schematest.Published(t, "adapter-stdio", "A message to or from an adapter", schematest.Protocol("cambium-adapter/v1", members{"home": schema.For[adapter.Home]()}, map[string]schematest.Method{
		"describe":  {Params: none(), Result: schema.For[adapter.Description]()},
		"apply":     {Params: schema.For[adapter.Batch](), Result: none()},
		"inventory": {Params: schema.For[adapter.Selection](), Item: schema.For[adapter.Entry](), Result: schema.For[adapter.Summary]()},
		"search":    {Params: schema.For[adapter.Query](), Result: schema.For[adapter.Result]()},
		"drop":      {Params: none(), Result: none()},
	}))
}

// With "serve ROLE DIR", the test binary is a child that keeps a transcript in DIR.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	role, dir := os.Args[2], os.Args[3]
	transcript, err := os.Create(filepath.Join(dir, role))
	if err != nil {
		log.Fatal(err)
	}
	in, out := io.TeeReader(os.Stdin, transcript), io.MultiWriter(transcript, os.Stdout)
	if role == "host-stdio" {
		err = host.Serve(context.Background(), host.NewFile(filepath.Join(dir, "grants.yaml")), in, out)
	} else {
		err = adapter.Serve(context.Background(), lexical.Open, in, out)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func TestAdapterTranscript(t *testing.T) {
	ctx, dir, id := t.Context(), t.TempDir(), digest.Of(nil)
	a, err := adapter.Command(os.Args[0], "serve", "adapter-stdio", dir)(ctx, adapter.Home{Dir: filepath.Join(dir, "store"), Name: "store"})
	must(t, err)
	_, err = a.Describe(ctx)
	must(t, err)
	chunk := adapter.Chunk{Entry: adapter.Entry{ID: id, Object: id, Labels: []string{"x"}}, Text: "Ask early."}
	must(t, a.Apply(ctx, adapter.Batch{Stamp: adapter.Stamp{Index: id, Watermark: 2}, Put: []adapter.Chunk{chunk}}))
	if err := a.Apply(ctx, adapter.Batch{Stamp: adapter.Stamp{Index: id, Watermark: 1}}); !errors.Is(err, adapter.ErrOutOfOrder) {
		t.Fatal(err)
	}
	_, err = a.Inventory(ctx, adapter.Selection{All: true}, func(adapter.Entry) error { return nil })
	must(t, err)
	_, err = a.Search(ctx, adapter.Query{Text: "early", Labels: []string{"x"}, Limit: 1})
	must(t, errors.Join(err, a.Drop(ctx), a.(io.Closer).Close()))
	checkTranscript(t, dir, "adapter-stdio")
}

func TestHostTranscript(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	must(t, os.CopyFS(dir, fixtures.Handbook()))
	h := host.Command(os.Args[0], "serve", "host-stdio", dir)
	evidence, err := h.Observe(ctx)
	must(t, err)
	labels, err := h.Label(ctx, evidence, []string{"hr/hiring.md"})
	must(t, err)
	_, err = h.Resolve(ctx, evidence, host.Principal{Name: "zoe", External: true, Groups: []string{"hr"}}, labels[0])
	must(t, errors.Join(err, h.Close()))
	checkTranscript(t, dir, "host-stdio")
}

// checkTranscript also checks that every part of every method was sent, in the
// shape of its own definition.
func checkTranscript(t *testing.T, dir, name string) {
	data, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	s := schematest.Load(t, name)
	unseen, method := maps.Clone(s.Schema().Defs), ""
	for line := range bytes.Lines(data) {
		must(t, schematest.Validate(s, line))
		var message map[string]any
		must(t, json.Unmarshal(line, &message))
		if m, ok := message["method"].(string); ok {
			method = m
		}
		for part, value := range message {
			if def := s.Schema().Defs[method+"-"+part]; def != nil {
				resolved, err := def.CloneSchemas().Resolve(nil)
				must(t, err)
				must(t, resolved.Validate(value))
				delete(unseen, method+"-"+part)
			}
		}
	}
	for part := range unseen {
		t.Errorf("the transcript has no %s", part)
	}
	if schematest.Validate(s, []byte(`{"id":1,"result":{"ok":true}}`)) == nil {
		t.Error("the schema takes any result")
	}
}
