package policy

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// opaVersion is part of every policy's identity. A test compares it with go.mod.
const opaVersion = "v1.22.4"

// builtins is all that a rule may call, and is part of every policy's identity.
// It is a list of names because OPA's own flag for non-determinism misses those
// that read the local time zone or the clock. Also left out are those, such as
// numbers.range, that turn a small argument into a result of any size.
var builtins = []string{
	// Operators.
	"and", "assign", "div", "eq", "equal", "gt", "gte", "internal.member_2", "internal.member_3",
	"internal.template_string", "lt", "lte", "minus", "mul", "neq", "or", "plus", "rem",
	// Numbers and collections.
	"abs", "array.concat", "array.reverse", "array.slice", "ceil", "count", "floor", "intersection",
	"max", "min", "object.filter", "object.get", "object.keys", "object.remove", "object.subset",
	"object.union", "round", "sort", "sum", "to_number", "union",
	// Types.
	"is_array", "is_boolean", "is_null", "is_number", "is_object", "is_set", "is_string", "type_name",
	// Text.
	"concat", "contains", "endswith", "format_int", "glob.match", "indexof", "lower", "regex.is_valid",
	"regex.match", "replace", "semver.compare", "semver.is_valid", "split", "sprintf", "startswith",
	"strings.any_prefix_match", "strings.any_suffix_match", "strings.count", "substring", "trim",
	"trim_left", "trim_prefix", "trim_right", "trim_space", "trim_suffix", "upper",
	// Time, with no zone to look up.
	"time.parse_duration_ns", "time.parse_rfc3339_ns",
}

func capabilities() *ast.Capabilities {
	c := ast.CapabilitiesForThisVersion(ast.CapabilitiesRegoVersion(ast.RegoV1))
	c.Builtins = slices.DeleteFunc(c.Builtins, func(b *ast.Builtin) bool { return !slices.Contains(builtins, b.Name) })
	c.AllowNet = []string{} // nil would allow every host
	return c
}
