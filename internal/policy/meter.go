package policy

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// What one evaluation may handle, and the charges against that, in bytes.
const (
	maxHandled  = 64 << 20
	itemBytes   = 64   // an item of a collection, apart from its content
	resultBytes = 256  // a result of a rule or a loop, which may be collected or cached
	fieldBytes  = 2000 // the padding that a verb of sprintf can ask for in three digits
)

var errTooMuch = fmt.Errorf("it handles more than the limit of %d MiB of values for one page", maxHandled>>20)

// A meter stands in for the limit on memory that OPA lacks. Before each step of an
// evaluation it charges the size of the values that the step is given, and of
// what the step could add to them. It counts and never measures, so it stops at
// the same step on every machine.
type meter struct {
	spent int64
	step  topdown.Event
}

// metered runs an evaluation that reports its steps to the given tracer.
func metered(run func(topdown.QueryTracer) error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			if err, _ = r.(error); !errors.Is(err, errTooMuch) {
				panic(r)
			}
		}
	}()
	return run(new(meter))
}

// charge panics past the limit. To cancel would still let OPA take the step.
func (m *meter) charge(count, bytes int) {
	if m.spent += int64(count) * int64(bytes); m.spent > maxHandled {
		panic(errTooMuch)
	}
}

func (*meter) Enabled() bool               { return true }
func (*meter) Config() topdown.TraceConfig { return topdown.TraceConfig{} }

func (m *meter) TraceEvent(step topdown.Event) {
	m.step = step
	switch step.Op {
	case topdown.EvalOp:
		if expr, ok := step.Node.(*ast.Expr); ok && expr.IsCall() {
			for _, operand := range expr.Operands() {
				m.weigh(operand)
			}
			m.growth(expr)
		}
	case topdown.ExitOp:
		m.charge(1, resultBytes)
		if rule, ok := step.Node.(*ast.Rule); ok {
			m.weigh(cmp.Or(rule.Head.Value, rule.Head.Key))
		}
	}
}

// weigh charges a value as if written out, however much of it is shared.
func (m *meter) weigh(term *ast.Term) {
	if _, variable := term.Value.(ast.Var); variable {
		term = m.step.Plug(term)
	}
	item := func(term *ast.Term) { m.charge(1, itemBytes); m.weigh(term) }
	switch v := term.Value.(type) {
	case ast.String:
		m.charge(1, len(v))
	case ast.Number: // arithmetic writes out every digit, in quadratic time
		digits, exponent, _ := strings.Cut(strings.ToLower(string(v)), "e")
		zeros, _ := strconv.ParseInt(strings.TrimLeft(exponent, "+-"), 10, 24) // out of range is the most
		m.charge(len(digits)+int(zeros), len(digits)+int(zeros))
	case *ast.Array:
		v.Foreach(item)
	case ast.Set:
		v.Foreach(item)
	case ast.Object:
		v.Foreach(func(key, value *ast.Term) { item(key); item(value) })
	}
}

// wideVerb matches a verb of sprintf whose width or precision may pass 999.
var wideVerb = regexp.MustCompile(`%[^%a-zA-Z]*(\d{4}|\*)`)

// growth charges the built-ins whose result can be far larger than their operands.
func (m *meter) growth(call *ast.Expr) {
	operand := func(i int) ast.Value { return m.step.Plug(call.Operand(i)).Value }
	text := func(i int) string { s, _ := operand(i).(ast.String); return string(s) }
	switch call.Operator().String() {
	case "concat":
		if items, ok := operand(1).(interface{ Len() int }); ok {
			m.charge(items.Len(), len(text(0)))
		}
	case "replace":
		m.charge(strings.Count(text(0), text(1)), len(text(2)))
	case "split":
		m.charge(strings.Count(text(0), text(1)), itemBytes)
	case "sprintf":
		format := strings.ReplaceAll(text(0), "%%", "")
		if wideVerb.MatchString(format) {
			m.charge(1, maxHandled)
		}
		for range strings.Count(format, "%") { // any verb can name any argument
			m.charge(1, fieldBytes)
			m.weigh(call.Operand(1))
		}
	}
}
