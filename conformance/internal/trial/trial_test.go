package trial

import (
	"io"
	"slices"
	"testing"
	"time"
)

func play(t *testing.T, rules []Rule, steps ...Step[*T]) (Verdict, error) {
	return New("id", "title", rules, func(t *T) *T { return t }, steps...).Run(t.Context(), Subject{}, "", time.Minute)
}

func TestACaseMustCheckItsRules(t *testing.T) {
	idle := Step[*T]{"idle", func(*T) {}}
	checks := Step[*T]{"check", func(t *T) { t.Expect(Filters, true, "", "") }}
	if v, err := play(t, Rules(Filters), checks); err != nil || v.Finding != nil || v.Checks != 1 {
		t.Errorf("a case that checks its rule: %+v, %v", v, err)
	}
	if _, err := play(t, nil, idle); err == nil {
		t.Error("a case that asserted nothing passed")
	}
	if _, err := play(t, Rules(Filters, Fills), checks); err == nil {
		t.Error("a case that checked one of its two rules passed")
	}
}

func TestTheSuitesOwnErrorIsNoVerdict(t *testing.T) {
	if v, err := play(t, nil, Step[*T]{"write", func(t *T) { t.Must(io.ErrShortWrite) }}); err == nil || v.Finding != nil {
		t.Errorf("the suite's error gave %+v, %v", v, err)
	}
	if v, err := play(t, nil, Step[*T]{"apply", func(t *T) { t.Succeeds(Applies, "apply", io.ErrShortWrite) }}); err != nil || v.Finding == nil {
		t.Errorf("the subject's error gave %+v, %v", v, err)
	}
}

func TestShrinkingKeepsTheRule(t *testing.T) {
	idle := Step[*T]{"idle", func(*T) {}}
	arm := Step[*T]{"arm", func(t *T) { t.Mode = "armed" }}
	fire := Step[*T]{"fire", func(t *T) {
		t.Expect(Fills, t.Mode == "armed", "", "")
		t.Expect(Filters, false, "", "")
	}}
	if v, err := play(t, nil, idle, arm, idle, arm, fire, idle); err != nil || v.Finding.Rule != Filters || !slices.Equal(v.Steps, []string{"arm", "fire"}) {
		t.Errorf("got %v, by %q: %v", v.Finding, v.Steps, err)
	}
}
