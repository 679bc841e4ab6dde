package cli_test

import (
	"crypto/ed25519"
	"encoding/csv"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/internal/cli"
	"github.com/cambium-retrieve/retrieve/internal/git/gittest"
	"github.com/cambium-retrieve/retrieve/internal/pemkey"
)

// answer returns a line of an application's log, which cites the best passage.
func (o office) answer(query string) string {
	o.Helper()
	return `{"level":"info","retrieved":` + strings.TrimSpace(o.run(0, "search --as bob --sync --json -k 1 "+query)) + "}\n"
}

const hostile = "=HYPERLINK(1);@SUM(2) </mark><img src=x onerror=alert(1)><script>document.title='run'</script> \x1b[2J\u202e"

// quarter writes log.jsonl, and then lets the handbook move on, so that alice
// finds something different on each line.
func (o office) quarter() {
	o.write("handbook/handbook/-&'.md", "---\ntype: guide\nstatus: approved\n---\n"+hostile+"\n")
	var log strings.Builder
	for _, query := range []string{"hyperlink", "sixteen", "manager", "meals", "salary", "sick", "unused"} {
		log.WriteString(o.answer(query))
	}
	log.WriteString(strings.Replace(o.answer("interviewers"), "separately", "in secret", 1))
	o.write("log.jsonl", log.String())
	o.edit("handbook/handbook/parental-leave.md", "sixteen", "eighteen")
	o.edit("handbook/handbook/parental-leave.md", ", handbook/time-off.md", "")
	o.edit("handbook/handbook/time-off.md", "approved", "retired")
	o.edit("handbook/handbook/time-off.md", "Five", "Ninety")
	o.edit("handbook/hr/salary-bands.md", "82,000", "83,000")
	o.ok(os.Remove("handbook/handbook/expenses.md"))
}

func TestVerifySummary(t *testing.T) {
	o := newOffice(t)
	o.quarter()
	const want = `log.jsonl:1: current  handbook/-&'.md:5
log.jsonl:2: stale (edited)  handbook/parental-leave.md:9
log.jsonl:3: stale (moved)  handbook/parental-leave.md:13
log.jsonl:4: stale (removed)  handbook/expenses.md:7
log.jsonl:5: withheld
log.jsonl:6: stale (invalidated)  handbook/time-off.md:10
log.jsonl:7: stale (invalidated)  handbook/time-off.md:6
log.jsonl:8: invalid (altered)
1 of 8 citations passed: 1 invalid, 5 stale, 1 withheld, 1 current.
`
	if got := o.run(1, "verify --as alice log.jsonl"); got != want {
		t.Errorf("got:\n%s", got)
	}
	o.has(o.run(1, "verify log.jsonl"), "stale (invalidated: retired)", "stale (edited)  hr/salary-bands.md")
	o.has(o.run(1, "verify --selectors log.jsonl"), `"source":"handbook/-&%27.md"`, `"TextPositionSelector"`)
	o.has(o.run(3, "verify --as nobody log.jsonl"), "unknown-principal")
}

// Spec: VER-2.
func TestReportsShowOnlyWhatTheAuditorMayRead(t *testing.T) {
	o := newOffice(t)
	o.quarter()
	never := []string{
		"hiring", "interviewers", // of the altered envelope
		"Meals", "unused", "Ninety", "Sick", // of withdrawn pages, then and now
		"review_by", "counsel", "leave-16-weeks", // frontmatter, and what was disclosed to bob
	}
	for _, format := range []string{"text", "json", "csv", "html", "json --selectors", "html --at-issue"} {
		verify := "verify log.jsonl --format " + format
		olivia, alice := o.run(1, verify), o.run(1, verify+" --as alice")
		o.has(olivia, "salary-bands", "retired", "time-off", "expenses")
		o.has(alice, "withheld", "time-off", "expenses")
		o.lacks(alice, "salary", "Salary", ",000", "retired")
		o.lacks(olivia+alice, never...)
		if format != "text" {
			o.has(olivia, "Band four")
		}
		if !strings.Contains(format, "--") {
			offline := o.run(1, verify+" --offline")
			o.has(offline, "authentic")
			o.lacks(offline, ".md", "bob", "weeks")
		}
	}

	before := o.run(1, "verify log.jsonl --format html --as alice")
	o.ok(os.Remove("handbook/hr/salary-bands.md"))
	if o.run(1, "verify log.jsonl --format html --as alice") != before {
		t.Error("removing a hidden page changed the report")
	}
}

func TestPageTextStaysText(t *testing.T) {
	o := newOffice(t)
	o.quarter()
	o.write("=1+1", "\x1b[2J\n")
	rows, err := csv.NewReader(strings.NewReader(o.run(1, "verify --format csv log.jsonl =1+1"))).ReadAll()
	o.ok(err)
	if len(rows) != 10 || rows[0][15] != "passage" || rows[9][0] != "'=1+1" {
		t.Fatalf("got %q", rows)
	}
	o.has(rows[1][15], "'=HYPERLINK(1);'@SUM(2) </mark>", `\x1b[2J\u202e`)
	quoted := o.run(1, "quote </script>__\x1b[2J\u202e "+o.fileOf("hyperlink"))
	o.has(quoted, `</script> \x1b[2J\u202e`)
	o.lacks(quoted+o.run(1, "verify =1+1"), "\x1b", "\u202e")
}

// fileOf logs an answer in a file of its own, and returns that file's name.
func (o office) fileOf(query string) string {
	o.write(query, o.answer(query))
	return query
}

// Spec: VER-4.
func TestVerifyGoesOnAfterABadLine(t *testing.T) {
	o := newOffice(t)
	good := o.answer("sixteen")
	o.write("log", good[:200]+"\n"+strings.Replace(good, `"format":"cambium-envelope/v1",`, "", 1)+strings.Repeat(good, 300)+"oops\n")
	o.has(o.run(1, "verify log"), "log:1: not JSON", "log:2: invalid (malformed)", "log:3: current", "log:303: not a JSON",
		"and 280 more that passed", "300 of 301 citations passed: 1 invalid, 300 current; 2 problems with the input.")
	o.write("good", good)
	o.write("none", `{"results":[]}`)
	o.run(0, "verify good")
	o.has(o.run(1, "verify none - good handbook"), "none: it holds no envelope", "-: it holds no envelope", "good:1: current", "handbook:1: read handbook")
}

func TestALineWithNaNFailsAndSaysWhy(t *testing.T) {
	o := newOffice(t)
	line := `{"confidence": NaN, "cited": ` + strings.TrimSpace(o.answer("sixteen")) + "}\n"
	mended := strings.Replace(line, "NaN", "null", 1)
	o.write("log", mended+line)
	o.has(o.run(1, "verify log"), "log:1: current", "log:2: NaN on line 2 is not JSON", "write null", "1 of 1 citation passed", "1 problem")
	o.has(o.run(1, "quote sixteen_weeks log"), "log:2: NaN on line 2")
	o.write("log", line)
	alone := o.run(1, "verify --offline log")
	o.has(alone, "log:1: NaN")
	o.lacks(alone, "no envelope")
}

func TestAnAuditorNeedsNoState(t *testing.T) {
	o := newOffice(t)
	first := gittest.Commit(t, "handbook")
	o.fileOf("sixteen")
	o.write("key.pem", o.run(0, "key"))
	o.write("record", o.run(0, "record export"))
	o.edit("handbook/handbook/parental-leave.md", "sixteen", "twenty")
	gittest.Commit(t, "handbook")
	gittest.Run(t, ".", "clone", "handbook", "clone")
	o.ok(os.RemoveAll("state"))
	o.ok(os.RemoveAll("handbook"))

	o.has(o.run(0, "verify --key key.pem --offline sixteen"), "1 authentic")
	o.has(o.run(1, "verify --key key.pem -C clone --operator-record record sixteen"), "stale (edited)", "at issue: held-then")
	then := o.run(0, "verify --key key.pem -C clone --rev "+first+" sixteen")
	o.has(then, "1 held-then")
	o.lacks(then, "current")
	o.has(o.run(2, "verify -C clone sixteen"), "no key to trust", "--key")
	o.has(o.run(2, "verify --key key.pem sixteen"), "no grants file", "-C", "--offline")
	o.has(o.run(2, "verify --offline sixteen"), "no key to trust", "--key")
	o.has(o.run(2, "record export -C clone"), "no state folder")
	if _, err := os.Stat("state"); err == nil {
		t.Error("a state folder was made")
	}
}

func TestKeys(t *testing.T) {
	o := newOffice(t)
	old := o.write("old.pem", o.run(0, "key"))
	o.fileOf("sixteen")
	both := o.write("both.pem", o.run(0, "key --rotate"))
	o.write("new.pem", strings.TrimSuffix(both, old))
	o.fileOf("meals")
	_, key, _ := ed25519.GenerateKey(nil)
	o.write("private.pem", string(pemkey.Private(key)))
	o.write("external.pem", o.run(0, "key --signing-key private.pem"))
	o.write("sick", o.run(0, "search --json -k 1 --signing-key private.pem sick"))

	const verify = "verify sixteen meals sick "
	o.run(0, verify)
	o.run(0, verify+"--offline --key both.pem --key external.pem")
	o.has(o.run(1, verify+"--key new.pem"), "sixteen:1: invalid (untrusted-key)", "meals:1: current", "sick:1: invalid")
	o.write("record", o.run(0, "record export"))
	o.run(0, "record check record")

	// Deleting a key from the folder withdraws trust in it, and in nothing else.
	files, _ := filepath.Glob("state/*/*/*/keys/*.pem")
	for _, name := range files {
		if data, _ := os.ReadFile(name); string(data) == old {
			o.ok(os.Remove(name))
		}
	}
	o.has(o.run(1, verify+"--at-issue"), "sixteen:1: invalid", "2 current")
}

func TestRecordCommands(t *testing.T) {
	o := newOffice(t)
	o.fileOf("sixteen")
	early := o.write("early", o.run(0, "record export"))
	o.run(0, "status --as alice")
	o.write("anchor", o.run(0, "record anchor"))
	o.write("whole", o.run(0, "record export"))
	o.write("cut", early[strings.IndexByte(early, '\n')+1:])

	o.has(o.run(0, "record check --anchor anchor whole"), "whole up to entry 5", "1 kept anchor")
	o.run(0, "record check early")
	o.has(o.run(1, "record check --anchor anchor early"), "early: line 4", "stops at entry 3")
	o.has(o.run(1, "verify --operator-record cut sixteen"), "cut: line 1", "entry 2 stands where entry 1 should")
	o.has(o.run(0, "verify --operator-record whole --anchor anchor sixteen"), "at issue: held-then")
}

func TestAnchorsAppendedToOneFile(t *testing.T) {
	o := newOffice(t)
	o.fileOf("sixteen")
	first := o.run(0, "record anchor")
	o.write("early", o.run(0, "record export"))
	o.run(0, "status --as alice")
	both := o.write("anchors", first+"\r\n"+o.run(0, "record anchor"))
	o.write("whole", o.run(0, "record export"))

	o.has(o.run(0, "record check --anchor anchors whole"), "2 kept anchors")
	o.has(o.run(1, "record check --anchor anchors early"), "stops at entry 3")
	for anchors, line := range map[string]string{"": "line 1 ", both[:len(both)-9]: "line 3 "} {
		o.write("anchors", anchors)
		o.has(o.run(2, "record check --anchor anchors whole"), "anchors: "+line)
	}
}

func TestQuoteCommand(t *testing.T) {
	o := newOffice(t)
	log := o.write("log", o.answer("meals")+o.answer("sixteen"))
	o.has(o.run(0, "quote sixteen_weeks log"), "exact  handbook/parental-leave.md, bytes 179 to 192")
	o.has(o.run(1, "quote sixteen__weeks log"), "white-space-differs")
	o.has(o.run(0, "quote --loose --json sixteen__weeks log"), `"span":{"end":192,"start":179}`)
	o.has(o.run(1, "quote --loose seventy_weeks log"), "absent")
	o.write("forged", strings.Replace(log, "sixteen", "seventy", 1))
	o.has(o.run(1, "quote seventy_weeks forged"), "forged:2: altered")
	o.has(o.run(1, "quote weeks -"), "no envelope")
}

func TestVerifyUsage(t *testing.T) {
	o := newOffice(t)
	o.fileOf("sixteen")
	for args, message := range map[string]string{
		"missing":                     "missing: it cannot be read",
		"--key sixteen":               "no PEM block",
		"--format pdf":                "text, json, csv, html",
		"--format csv --json":         "one format",
		"--offline --rev HEAD":        "leave out --offline",
		"--anchor sixteen":            "--operator-record",
		"--rev no-such":               "cannot read the revision",
		"--operator-record not-there": "not-there: it cannot be read",
	} {
		o.has(o.run(2, "verify sixteen "+args), message)
	}
}

// lateReader makes its content only when it is first read.
type lateReader struct {
	make    func() string
	content io.Reader
}

func (r *lateReader) Read(p []byte) (int, error) {
	if r.content == nil {
		r.content = strings.NewReader(r.make())
	}
	return r.content.Read(p)
}

func TestVerifyWaitsForAFirstSearchThatIsPipedIn(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fixtures.Handbook()); err != nil {
		t.Fatal(err)
	}
	flags := []string{"-C", dir, "--state", t.TempDir(), "--as", "alice"}
	now := func() time.Time { return time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC) }
	run := func(stdin io.Reader, args ...string) string {
		var output strings.Builder
		if status := cli.Run(t.Context(), cli.Env{Stdin: stdin, Stdout: &output, Stderr: &output, Now: now}, append(args, flags...)); status != 0 {
			t.Errorf("%s: exit status %d\n%s", args[0], status, &output)
		}
		return output.String()
	}
	search := &lateReader{make: func() string { return run(nil, "search", "--sync", "--json", "-k", "1", "sixteen") }}
	if got := run(search, "verify", "-"); !strings.Contains(got, "1 of 1 citation passed") {
		t.Errorf("got %s", got)
	}
}
