package faulty_test

import (
	"strings"
	"testing"

	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/conformance/internal/faulty"
	"github.com/cambium-retrieve/retrieve/manifest"
)

var everyMode = []manifest.Mode{manifest.Filtered, manifest.Scoped, manifest.PreBounded}

func TestSoundImplementationsPass(t *testing.T) {
	subjects := map[string]conformance.Subject{faulty.SoundHost.Name: conformance.Host(faulty.SoundHost.Open).Declaring(everyMode...)}
	for _, a := range faulty.Sound() {
		subjects[a.Name] = conformance.Adapter(a.Opener())
	}
	for name, subject := range subjects {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conformance.Test(t, subject)
		})
	}
}

// The case must blame the right rule, and must pass the implementation that
// the faulty one is made from, which the test above shows.
func TestEveryFaultIsCaught(t *testing.T) {
	caught := func(name, id, rule string, subject conformance.Subject) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			report, err := conformance.Run(t.Context(), subject, conformance.Options{Only: []string{id}})
			if err != nil {
				t.Fatal(err)
			}
			var text strings.Builder
			if r := report.Cases[0]; report.WriteText(&text) != nil || r.Outcome != conformance.Fail || r.Failure.Rule != rule {
				t.Fatalf("want %s to find a breach of %s\n%s", id, rule, &text)
			}
			t.Logf("caught by %s, which blames %s", id, rule)
		})
	}
	for _, a := range faulty.Adapters() {
		caught(a.Name, a.Case, a.Rule, conformance.Adapter(a.Opener()))
	}
	for _, a := range faulty.Adapters() { // two that the gate cannot make up for
		switch a.Name {
		case "ack-then-drop":
			caught("gated-"+a.Name, "gate-first-sync", "ADP-21", conformance.Adapter(a.Opener()))
		case "global-idf":
			caught("gated-"+a.Name, "gate-hidden-pages", "ADP-25", conformance.Adapter(a.Opener()))
		}
	}
	for _, h := range faulty.Hosts() {
		caught(h.Name, h.Case, h.Rule, conformance.Host(h.Open).Declaring(everyMode...))
	}
}
