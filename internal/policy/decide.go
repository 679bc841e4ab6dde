package policy

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/problem"
)

const (
	timeLimit   = 5 * time.Second // for one evaluation
	maxVerdicts = 1 << 16
	maxReason   = 200
)

// A question is all that a verdict depends on.
type question struct {
	rule  *rule
	facts digest.Digest
	asOf  string
}

// Decide runs a [Reading]'s rule on its facts, as of a date in the form
// YYYY-MM-DD. Recent verdicts are remembered.
//
// A rule that fails gives an unsupported verdict. An error means cancellation or
// the time limit, and must abort the whole observation: to exclude only this
// page would make a manifest depend on the machine's load.
func (p *Policy) Decide(ctx context.Context, rule, facts, asOf string) (Verdict, error) {
	e := p.engine
	q := question{rule: e.rules[rule], facts: digest.Of([]byte(facts))}
	if q.rule == nil {
		return Verdict{Reason: NoRule, Detail: "no class has the rule " + rule + "; read the page again under this policy"}, nil
	}
	if q.rule.readsDate {
		q.asOf = asOf
	}
	if v, ok := e.verdicts.Get(q); ok {
		return v, nil
	}
	limited, cancel := context.WithTimeout(ctx, e.timeLimit)
	defer cancel()
	v := e.evaluate(limited, q.rule, facts, q.asOf)
	if err := ctx.Err(); err != nil {
		return Verdict{}, err
	}
	if limited.Err() != nil {
		return Verdict{}, &problem.Input{
			File:    e.file,
			Problem: fmt.Sprintf("%s ran past the limit of %v for one page", rule, e.timeLimit),
			Remedy:  "simplify its loops",
		}
	}
	e.verdicts.Add(q, v)
	return v, nil
}

func (e *engine) evaluate(ctx context.Context, r *rule, facts, asOf string) Verdict {
	refuse := func(reason, what, remedy string) Verdict {
		return Verdict{Reason: reason, Detail: r.name + " (" + e.file + ") " + what + "; " + remedy}
	}
	value, err := ast.ValueFromReader(strings.NewReader(facts))
	var results rego.ResultSet
	if err == nil {
		input := ast.NewObject(
			ast.Item(ast.InternedTerm("facts"), ast.NewTerm(value)),
			ast.Item(ast.InternedTerm("as_of"), ast.StringTerm(asOf)),
		)
		err = metered(func(meter topdown.QueryTracer) (err error) {
			results, err = r.query.Eval(ctx, rego.EvalParsedInput(input), rego.EvalQueryTracer(meter))
			return err
		})
	}
	if err != nil {
		return refuse(RuleFailed, fmt.Sprintf("failed: %.300s", err), "mend the rule for these facts")
	}
	if len(results) != 1 {
		return refuse(RuleUndefined, "gave no value", "end the rule with an else that covers these facts")
	}
	object, _ := results[0].Expressions[0].Value.(map[string]any)
	outcome, _ := object["outcome"].(string)
	var v Verdict
	v.Reason, _ = object["reason"].(string)
	if len(object) != 2 || v.Outcome.UnmarshalText([]byte(outcome)) != nil || v.Outcome == Unsupported ||
		v.Reason == "" || len(v.Reason) > maxReason || strings.ContainsFunc(v.Reason, unicode.IsControl) {
		return refuse(RuleMalformed, "gave something other than an outcome and a reason",
			fmt.Sprintf(`return {"outcome": "eligible", "ineligible" or "diagnostic-only", "reason": one line of up to %d bytes}`, maxReason))
	}
	return v
}
