//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/internal/cli"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
)

// capped is a run of the command that the kernel ends if it takes too much. The
// time is the processor's, so the machine's load plays no part.
type capped struct {
	Args         []string
	MiB, Seconds uint64
}

var peak = regexp.MustCompile(`VmHWM:\s*(\d+ kB)`)

func (c *capped) run() int {
	limit := func(resource int, n uint64) error { return unix.Setrlimit(resource, &unix.Rlimit{Cur: n, Max: n}) }
	if err := errors.Join(limit(unix.RLIMIT_DATA, c.MiB<<20), limit(unix.RLIMIT_CPU, c.Seconds)); err != nil {
		log.Fatal(err)
	}
	defer func() { // the peak that wait reports would include the parent's
		status, _ := os.ReadFile("/proc/self/status")
		fmt.Printf("%s", peak.Find(status))
	}()
	return cli.Run(context.Background(), cli.Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}, c.Args)
}

// laughs is YAML whose last key, a8, stands for a thousand million values.
func laughs() string {
	var b strings.Builder
	b.WriteString("a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 9; i++ {
		fmt.Fprintf(&b, "a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	return b.String()
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

// numbered repeats a line that has one %d.
func numbered(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func TestLimitsUnderACap(t *testing.T) {
	t.Parallel()
	if racing {
		t.Skip("the race detector's own memory would count against the cap")
	}
	const (
		page, policy, grants = "handbook/big.md", "retrieval.yaml", "grants.yaml"
		found                = page + ":"
		policyHead           = "schema: cambium-retrieval/v1\ncorpus: c\npolicy: eligibility.rego\nclasses: {'*': data.handbook.approved}\n"
		grantsHead           = "schema: cambium-grants/v1\ntenant: t\ngrants: [{to: [user:olivia], paths: ['**']}]\nprincipals:\n  olivia: []\n"
	)
	search, diagnose := []string{"search", "--sync", "narwhal"}, []string{"diagnose", page}
	front := func(yaml string) string { return "---\n" + yaml + "\n" + guide("narwhal")[len("---\n"):] }
	sharedGroups := func(n int) string {
		return grantsHead + "  bob: &g [" + numbered("g%d,", n) + "]\n" + numbered("  user%d: *g\n", n)
	}
	pageBytes, headings := 2<<20, 30_000
	if *full {
		pageBytes, headings = corpus.MaxPageBytes-100, 1_000_000
	}
	for _, c := range []struct {
		name, file string
		content    func() string
		args       []string
		exit       int
		says       string
		large      bool // its cap is 3 GiB and 90 seconds, not 512 MiB and ten seconds
	}{
		{"a page past the limit", page, func() string { return guide(strings.Repeat("x", corpus.MaxPageBytes)) }, diagnose, 0, "limit of 64 MiB", false},
		{"a page of one word", page, func() string { return guide("narwhal " + strings.Repeat("x", pageBytes)) }, search, 0, found, *full},
		{"a page of one line", page, func() string { return guide("narwhal " + numbered("w%08d ", pageBytes/10)) }, search, 0, found, *full},
		{"a page of headings", page, func() string { return guide(numbered("# Part %d\ntext\n", headings) + "narwhal") }, search, 0, found, *full},
		{"frontmatter below the limit", page, func() string { return front(numbered("k%06d: v\n", 95_000)) }, search, 0, found, false},
		{"frontmatter past the limit", page, func() string { return front(numbered("k%06d: v\n", 100_000)) }, diagnose, 0, "1024 KiB", false},
		{"frontmatter nested below the limit", page, func() string { return front("a: " + nested(62)) }, search, 0, found, false},
		{"frontmatter nested past the limit", page, func() string { return front("a: " + nested(65)) }, diagnose, 0, "64 levels", false},
		{"frontmatter nested far past the limit", page, func() string { return front("a: " + nested(500_000)) }, diagnose, 0, "max depth", false},
		{"TOML nested far past the limit", page, func() string { return "+++\na = " + nested(30_000) + "\n+++\n" }, diagnose, 0, "levels deep", false},
		{"JSON nested far past the limit", page, func() string { return "{\n\"a\": " + nested(500_000) + "}\n" }, diagnose, 0, "max depth", false},
		{"aliases in a page", page, func() string { return front(laughs() + "sources: *a8") }, diagnose, 0, "alias", false},
		{"a policy past the limit", policy, func() string { return strings.Repeat("#\n", 1<<19+1) }, search, 2, "1 MiB", false},
		{"a policy below the limit", policy, func() string {
			return policyHead + "include: ['**/*.md']\nfacts:\n  review_by: {from: frontmatter.review_by, type: date}\n" +
				"  status: {from: frontmatter.status, type: string, values: [" + numbered("v%d,", 140_000) + "approved, draft, retired]}\n"
		}, []string{"search", "--sync", "walrus"}, 0, "same.md:", false},
		{"nesting in a policy", policy, func() string { return policyHead + "include: " + nested(500_000) }, search, 2, "depth", false},
		{"aliases in a policy", policy, func() string {
			return policyHead + "include: ['**']\nfacts:\n  status: &f {from: frontmatter.status, type: string, values: [" + numbered("v%d,", 3000) + "]}\n" + numbered("  f%d: *f\n", 3000)
		}, search, 2, "alias", false},
		{"nesting in grants", grants, func() string { return grantsHead + "  bob: " + nested(5_000_000) }, search, 2, "depth", false},
		{"aliases in grants below the limit", grants, func() string { return sharedGroups(1000) }, []string{"search", "--sync", "walrus"}, 0, "same.md:", false},
		{"aliases in grants past the limit", grants, func() string { return sharedGroups(30_000) }, search, 2, "alias", false},
		{"many principals", grants, func() string { return grantsHead + numbered("  user%d: [staff]\n", 50_000) }, []string{"search", "--sync", "walrus"}, 0, "same.md:", false},
		{"a rule that never ends", "eligibility.rego", func() string {
			return "package handbook\nn := [" + numbered("%d,", 300) + "]\napproved_and_in_date := approved\n" +
				"approved := {\"outcome\": \"eligible\", \"reason\": \"r\"} if {\n" + strings.Repeat("some _ in n\n", 4) + "false\n}\n"
		}, search, 2, "limit of 5s", true},
		{"a rule that builds a terabyte", "eligibility.rego", func() string {
			return "package handbook\napproved_and_in_date := approved\nsquare(s) := replace(s, \"\", s)\n" +
				"approved := {\"outcome\": \"eligible\", \"reason\": square(square(square(square(\"text!\"))))}\n"
		}, []string{"diagnose"}, 0, "limit of 64 MiB of values", false},
		{"a query at the limit", page, func() string { return guide("narwhal") }, []string{"search", "--sync", ("narwhal " + numbered("w%d ", 9000))[:retrieve.MaxQueryBytes]}, 0, found, false},
		{"a query past the limit", page, func() string { return guide("narwhal") }, []string{"search", strings.Repeat("x", retrieve.MaxQueryBytes+1)}, 2, "limit of 32768 bytes", false},
		{"a protocol line with no end", page, func() string { return "" }, []string{"status", "--host", "cat /dev/zero"}, 3, "256 MiB", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			run := capped{MiB: 512, Seconds: 10}
			if c.large {
				run.MiB, run.Seconds = 3072, 90
			}
			w, e := newWorld(t), edition{Dir: t.TempDir()}
			w.ok(e.write(false), writeFiles(e.Dir, map[string]string{c.file: c.content()}))
			run.Args = append([]string{"-C", e.Dir, "--state", w.state, "--as", "olivia"}, c.args...)
			cmd := job{Capped: &run}.command(t)
			cmd.Stderr, cmd.Env = nil, append(cmd.Env, "GOMAXPROCS=2")
			output, err := cmd.CombinedOutput()
			if cmd.ProcessState.ExitCode() != c.exit || !strings.Contains(string(output), c.says) {
				t.Errorf("want exit status %d and %q, got %v:\n%.600s", c.exit, c.says, err, output)
			}
			t.Logf("%s: %v, %s", c.name, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), peak.Find(output))
		})
	}
}
