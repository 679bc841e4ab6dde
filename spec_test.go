package retrieve_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/fixtures"
)

// Every rule of SPEC.md is checked by something, and everything that claims to
// check a rule names one that exists. Run with -v to see the map.
func TestEveryRuleIsChecked(t *testing.T) {
	rules, checks := specRules(t), ruleChecks{}
	checks.addCases()
	checks.addVectors(t)
	checks.addTests(t)
	for _, id := range rules {
		if by := checks[id]; len(by) == 0 {
			t.Errorf(`nothing checks %s: add a conformance case, a vector, or a test with "// Spec: %[1]s." in its doc comment`, id)
		} else {
			t.Logf("%s: %s (%d in all)", id, strings.Join(by[:min(len(by), 3)], "; "), len(by))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(checks)) {
		if !slices.Contains(rules, id) {
			t.Errorf("%s names %q, which is no rule of SPEC.md", checks[id][0], id)
		}
	}
}

// specRules returns the IDs of the rules, in order.
func specRules(t *testing.T) (ids []string) {
	spec, err := os.ReadFile("SPEC.md")
	if err != nil {
		t.Fatal(err)
	}
	bullet := regexp.MustCompile(`^- \*\*([A-Z]+-[0-9]+)\*\* `)
	introduction := true
	for i, line := range strings.Split(string(spec), "\n") {
		introduction = introduction && !strings.HasPrefix(line, "## ")
		match, must := bullet.FindStringSubmatch(line), strings.Contains(line, "MUST")
		switch {
		case introduction || match == nil && !must:
		case match == nil:
			t.Errorf("SPEC.md:%d: a MUST that is not in a bullet with a bold ID", i+1)
		case !must:
			t.Errorf("SPEC.md:%d: %s has no MUST", i+1, match[1])
		case slices.Contains(ids, match[1]):
			t.Errorf("SPEC.md:%d: a second %s", i+1, match[1])
		default:
			ids = append(ids, match[1])
		}
	}
	return ids
}

// ruleChecks holds what checks each rule, by its ID.
type ruleChecks map[string][]string

func (c ruleChecks) add(by string, ids []string) {
	for _, id := range ids {
		c[id] = append(c[id], by)
	}
}

func (c ruleChecks) addCases() {
	for _, role := range []attest.Role{attest.Retriever, attest.Host} {
		for _, each := range conformance.Cases(role) {
			c.add(string(role)+" case "+each.ID, each.Rules)
		}
	}
}

func (c ruleChecks) addVectors(t *testing.T) {
	files, _ := fs.Glob(fixtures.Vectors(), "*.json") // fails only for a bad pattern
	for _, file := range files {
		var vectors []struct {
			Name  string   `json:"name"`
			Rules []string `json:"rules"`
		}
		data, err := fs.ReadFile(fixtures.Vectors(), file)
		if err == nil {
			err = json.Unmarshal(data, &vectors)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, v := range vectors {
			c.add(file+" "+v.Name, v.Rules)
		}
	}
}

func (c ruleChecks) addTests(t *testing.T) {
	claim, runs := regexp.MustCompile(`(?m)^Spec: (.*?)\.?$`), regexp.MustCompile(`^(Test|Fuzz|Example)`)
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && (entry.Name()[0] == '.' || entry.Name() == "testdata"):
			return fs.SkipDir
		case !strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		tests := map[*ast.CommentGroup]string{}
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && runs.MatchString(f.Name.Name) {
				tests[f.Doc] = f.Name.Name
			}
		}
		for _, comment := range file.Comments {
			for _, match := range claim.FindAllStringSubmatch(comment.Text(), -1) {
				if tests[comment] == "" {
					t.Errorf("%s: %q is not in the doc comment of a test", path, match[0])
				}
				c.add(path+" "+tests[comment], strings.Split(match[1], ", "))
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
