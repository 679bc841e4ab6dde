package gatecase

import (
	"strings"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
	"github.com/cambium-retrieve/retrieve/manifest"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

// A control that failed a case would excuse every adapter that fails it.
func TestControlPassesEveryCase(t *testing.T) {
	for _, c := range Cases() {
		t.Run(c.ID, func(t *testing.T) {
			t.Parallel()
			if v, err := c.Run(t.Context(), *c.Control, c.Modes[0], time.Minute); err != nil || v.Finding != nil {
				t.Errorf("%+v, %v", v.Finding, err)
			}
		})
	}
}

func TestFaultOfTheSDKIsNotTheAdapters(t *testing.T) {
	// The oracle is not told, so it is as if the SDK applied the policy wrongly.
	misrule := newStep("make drafts eligible", func(b *bench) {
		b.write("eligibility.rego", strings.Replace(rego, "diagnostic-only", "eligible", 1))
	})
	c := define("", "", nil, status(zoo, "draft"), misrule, sync)
	v, err := c.Run(t.Context(), trial.Subject{Open: lexical.Open}, manifest.Filtered, time.Minute)
	if v.Finding != nil || err == nil || !strings.Contains(err.Error(), "the suite's own adapter too\nexpected: 2 chunks") {
		t.Errorf("%+v, %v", v.Finding, err)
	}
}
