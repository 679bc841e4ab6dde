package policy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/dependencies"
	"github.com/open-policy-agent/opa/v1/rego"

	"github.com/cambium-retrieve/retrieve/internal/problem"
)

// Any other import could change the dialect. Under rego.v2 and future.keywords.not,
// which a bare future.keywords brings in, a negation over an undefined value holds.
var dialectImports = []string{
	"rego.v1", "future.keywords.contains", "future.keywords.every", "future.keywords.if", "future.keywords.in",
}

// An engine is a compiled Rego file, with the rules that the classes name.
type engine struct {
	file      string
	compiler  *ast.Compiler
	facts     map[string]*fact
	rules     map[string]*rule
	verdicts  *lru.Cache[question, Verdict]
	timeLimit time.Duration
}

type rule struct {
	name      string
	query     rego.PreparedEvalQuery
	facts     []*fact // those it can read, by name
	readsDate bool
}

func compile(file string, source []byte, facts map[string]*fact) (*engine, error) {
	allowed := capabilities()
	module, err := ast.ParseModuleWithOpts(file, string(source), ast.ParserOptions{RegoVersion: ast.RegoV1, Capabilities: allowed})
	if err != nil {
		return nil, regoProblem(file, err)
	}
	for _, imp := range module.Imports {
		if ref, _ := imp.Path.Value.(ast.Ref); len(ref) > 0 && !ast.RootDocumentNames.Contains(ref[0]) && !slices.Contains(dialectImports, dotted(ref)) {
			return nil, &problem.Input{File: file, Line: imp.Location.Row, Problem: "import " + dotted(ref) + " is not allowed", Remedy: "remove it: policies are written in Rego v1"}
		}
	}
	e := &engine{file: file, compiler: ast.NewCompiler().WithCapabilities(allowed), facts: facts, rules: map[string]*rule{}, timeLimit: timeLimit}
	if e.compiler.Compile(map[string]*ast.Module{file: module}); e.compiler.Failed() {
		return nil, regoProblem(file, e.compiler.Errors)
	}
	if err := e.vet(); err != nil {
		return nil, err
	}
	e.verdicts, err = lru.New[question, Verdict](maxVerdicts)
	return e, err
}

// dotted spells a reference with dots, even around keywords.
func dotted(ref ast.Ref) string {
	parts := make([]string, len(ref))
	for i, part := range ref {
		parts[i] = strings.Trim(part.String(), `"`)
	}
	return strings.Join(parts, ".")
}

// regoProblem turns the first of OPA's errors into ours.
func regoProblem(file string, err error) error {
	p := &problem.Input{File: file, Problem: err.Error(), Remedy: "correct the Rego, which is read as Rego v1"}
	first, ok := errors.AsType[*ast.Error](err)
	if all, many := errors.AsType[ast.Errors](err); many && len(all) > 0 {
		first, ok = all[0], true
	}
	if !ok {
		return p
	}
	p.Problem, p.Line = first.Message, 1
	if first.Location != nil {
		p.Line = max(first.Location.Row, 1)
	}
	if name, ok := strings.CutPrefix(first.Message, "undefined function "); ok && ast.BuiltinMap[name] != nil {
		p.Problem, p.Remedy = "the built-in "+name+" is not allowed", "use those that docs/policy.md lists; today's date is input.as_of"
	}
	return p
}

// prepare returns the rule of this name, such as "data.docs.decision".
func (e *engine) prepare(ctx context.Context, name string) (*rule, error) {
	if r := e.rules[name]; r != nil {
		return r, nil
	}
	var definitions []*ast.Rule
	ref, err := ast.ParseRef(name)
	if err == nil && ref.IsGround() {
		definitions = e.compiler.GetRulesExact(ref)
	}
	if len(definitions) == 0 || !decides(definitions[0]) {
		return nil, fmt.Errorf("%q is not a rule with one value", name)
	}
	r, err := e.reach(ref)
	if err != nil {
		return nil, err
	}
	// Left to itself, a failing built-in makes its expression undefined, and a
	// rule that would have excluded the page vanishes.
	r.name = name
	r.query, err = rego.New(rego.Compiler(e.compiler), rego.ParsedQuery(ast.NewBody(ast.NewExpr(ast.NewTerm(ref)))),
		rego.StrictBuiltinErrors(true)).PrepareForEval(ctx)
	e.rules[name] = r
	return r, err
}

func decides(r *ast.Rule) bool { return len(r.Head.Args) == 0 && r.Head.RuleKind() == ast.SingleValue }

func (e *engine) ruleNames() string {
	names := map[string]bool{}
	for _, r := range e.compiler.Modules[e.file].Rules {
		if decides(r) {
			names[r.Ref().String()] = true
		}
	}
	if len(names) == 0 {
		return "it has none yet"
	}
	return strings.Join(slices.Sorted(maps.Keys(names)), ", ")
}

// vet refuses a reference to anything that will never be there, since a negation
// over it could hold for every page.
func (e *engine) vet() error {
	refs, err := dependencies.All(e.compiler.Modules[e.file])
	for _, ref := range refs {
		p := &problem.Input{File: e.file, Line: 1}
		switch ref = ref.ConstantPrefix(); {
		case ref.HasPrefix(ast.DefaultRootRef) && len(e.compiler.GetRules(ref)) == 0:
			p.Problem, p.Remedy = dotted(ref)+" is not defined", "define it in this file: a policy has no other data"
		case !ref.HasPrefix(ast.InputRootRef) || key(ref, 1) == "as_of":
			continue
		case key(ref, 1) != "facts":
			p.Problem, p.Remedy = "a rule cannot read "+dotted(ref), "read input.facts.NAME or input.as_of"
		case len(ref) > 2 && e.facts[key(ref, 2)] == nil:
			p.Problem, p.Remedy = dotted(ref[:3])+" is not a declared fact", "declare it under facts in "+File+", with the same spelling"
		default:
			continue
		}
		if at := ref[len(ref)-1].Location; at != nil {
			p.Line = at.Row
		}
		return p
	}
	return err
}

// reach finds what the rule at ref can read, through every rule that it uses.
func (e *engine) reach(ref ast.Ref) (*rule, error) {
	var r rule
	read := map[string]*fact{}
	inputs, err := dependencies.Base(e.compiler, ref)
	for _, input := range inputs {
		switch {
		case !input.HasPrefix(ast.InputRootRef):
		case key(input, 1) == "as_of":
			r.readsDate = true
		case len(input) <= 2: // input.facts as a whole, or with a variable key
			maps.Copy(read, e.facts)
		default:
			read[key(input, 2)] = e.facts[key(input, 2)]
		}
	}
	r.facts = slices.SortedFunc(maps.Values(read), func(a, b *fact) int { return strings.Compare(a.name, b.name) })
	return &r, err
}

// key returns ref[i] if it is a constant string.
func key(ref ast.Ref, i int) string {
	if i >= len(ref) {
		return ""
	}
	s, _ := ref[i].Value.(ast.String)
	return string(s)
}
