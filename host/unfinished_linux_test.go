package host_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/problem"
)

// The first half of this file is valid, and lacks the deny.
//
// Spec: HST-11.
func TestAHalfWrittenGrantsFileIsNotEvidence(t *testing.T) {
	t.Parallel()
	file, err := os.Create(filepath.Join(t.TempDir(), "grants.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	_, _ = file.WriteString("schema: cambium-grants/v1\ntenant: acme\nprincipals: {carl: []}\ngrants: {to: user:carl, paths: hr}\n")
	h := host.NewFile(file.Name())
	_, err = h.Observe(t.Context())
	if e, ok := errors.AsType[*problem.Unsupported](err); !ok || e.Reason != envelope.MidWrite {
		t.Fatalf("while its writer is stalled: %v", err)
	}

	time.AfterFunc(20*time.Millisecond, func() {
		_, _ = file.WriteString("denies: {to: user:carl, paths: hr/pay.md}\n")
		_ = file.Close()
	})
	e, err := h.Observe(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	labels, _ := h.Label(t.Context(), e, []string{"hr/hiring.md", "hr/pay.md"})
	rights, err := h.Resolve(t.Context(), e, host.Principal{Name: "carl"}, []string{labels[0][0], labels[1][0]})
	if err != nil || rights[0] != host.Read || rights[1] != 0 {
		t.Errorf("once it has finished: rights %v, error %v", rights, err)
	}
}
