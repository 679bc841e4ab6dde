package trial

import (
	"slices"
	"testing"
	"time"
)

func play(t *testing.T, rules []Rule, steps ...Step[*T]) Verdict {
	return New("id", "title", rules, func(t *T) *T { return t }, steps...).Run(t.Context(), Subject{}, "", time.Minute)
}

func TestACaseMustCheckItsRules(t *testing.T) {
	idle := Step[*T]{"idle", func(*T) {}}
	checks := Step[*T]{"check", func(t *T) { t.Expect(Filters, true, "", "") }}
	if v := play(t, Rules(Filters), checks); v.Finding != nil || v.Checks != 1 {
		t.Errorf("a case that checks its rule: %+v", v)
	}
	if play(t, nil, idle).Finding == nil {
		t.Error("a case that asserted nothing passed")
	}
	if play(t, Rules(Filters, Fills), checks).Finding == nil {
		t.Error("a case that checked one of its two rules passed")
	}
}

func TestShrinkingKeepsTheRule(t *testing.T) {
	idle := Step[*T]{"idle", func(*T) {}}
	arm := Step[*T]{"arm", func(t *T) { t.Mode = "armed" }}
	fire := Step[*T]{"fire", func(t *T) {
		t.Expect(Fills, t.Mode == "armed", "", "")
		t.Expect(Filters, false, "", "")
	}}
	if v := play(t, nil, idle, arm, idle, arm, fire, idle); v.Finding.Rule != Filters || !slices.Equal(v.Steps, []string{"arm", "fire"}) {
		t.Errorf("got %v, by %q", v.Finding, v.Steps)
	}
}
