package conformance_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/conformance/internal/faulty"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/manifest"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

// TestMain lets the test binary stand in for a vendor's program.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "child" {
		os.Setenv("GORACE", "atexit_sleep_ms=0") // or each of hundreds of children lingers for a second
		m.Run()
		return
	}
	ctx, open := context.Background(), adapter.Opener(lexical.Open)
	in, out := io.Reader(os.Stdin), io.Writer(os.Stdout)
	switch os.Args[2] {
	case "host":
		exit(host.Serve(ctx, host.NewFile(os.Args[3]), in, out))
	case "crash-on-late-batch":
		open = wrap(open, func(err error) error {
			if errors.Is(err, adapter.ErrOutOfOrder) {
				exit(err)
			}
			return err
		})
	case "logs-after-apply":
		out = afterEmptyResult{out}
	case "strict-about-open":
		in = rewrite(in, `"hint":1,"protocol":"`, `"protocol":"not `)
	case "needs-embedder":
		if !strings.HasPrefix(os.Getenv(conformance.EmbeddingsURL), "http://") {
			exit(errors.New("no embedder"))
		}
	case "says-goodbye":
		defer fmt.Println("goodbye")
	case "exits-badly":
		defer exit(errors.New("end of input"))
	case "takes-any-version":
		in = rewrite(in, "/v999", "/v1")
	case "takes-any-method":
		in = rewrite(in, "dance", "describe")
	case "short-buffer":
		in = io.LimitReader(in, 1<<20)
	}
	if err := adapter.Serve(ctx, open, in, out); err != nil {
		exit(err)
	}
}

func exit(err error) {
	if err == nil {
		os.Exit(0)
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

func rewrite(in io.Reader, old, replacement string) io.Reader {
	r, w := io.Pipe()
	go func() {
		for lines := bufio.NewScanner(in); lines.Scan(); {
			fmt.Fprintln(w, strings.ReplaceAll(lines.Text(), old, replacement))
		}
		w.Close()
	}()
	return r
}

// afterEmptyResult writes a line of its own in one go with the answer to apply.
type afterEmptyResult struct{ io.Writer }

func (w afterEmptyResult) Write(p []byte) (int, error) {
	_, err := w.Writer.Write(bytes.ReplaceAll(p, []byte(`"result":{}}`), []byte(`"result":{}}`+"\napplied")))
	return len(p), err
}

// wrapped passes the outcome of each Apply through after.
type wrapped struct {
	adapter.Adapter
	after func(error) error
}

func (w wrapped) Apply(ctx context.Context, b adapter.Batch) error {
	return w.after(w.Adapter.Apply(ctx, b))
}

func wrap(open adapter.Opener, after func(error) error) adapter.Opener {
	return func(ctx context.Context, home adapter.Home) (adapter.Adapter, error) {
		a, err := open(ctx, home)
		return wrapped{a, after}, err
	}
}

func child(kind string) conformance.Subject {
	return conformance.AdapterCommand(os.Args[0], "child", kind)
}

func sound() adapter.Opener { return faulty.Adapter{Name: "sound"}.Opener() }

func fault(name string) conformance.Subject {
	all := faulty.Adapters()
	return conformance.Adapter(all[slices.IndexFunc(all, func(a faulty.Adapter) bool { return a.Name == name })].Opener())
}

func run(t *testing.T, s conformance.Subject, o conformance.Options) *conformance.Report {
	t.Helper()
	report, err := conformance.Run(t.Context(), s, o)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func one(t *testing.T, s conformance.Subject, id string) conformance.Result {
	t.Helper()
	return run(t, s, conformance.Options{Only: []string{id}}).Cases[0]
}

// The records show that a child process is put through the same cases.
func TestOverStdio(t *testing.T) {
	t.Parallel()
	everyMode := []manifest.Mode{manifest.Filtered, manifest.Scoped, manifest.PreBounded}
	for record, subject := range map[string]conformance.Subject{
		"../reference/lexical/conformance.json": child("needs-embedder"),
		"../host/conformance.json":              conformance.HostCommand(os.Args[0], "child", "host").Declaring(everyMode...),
	} {
		t.Run(filepath.Base(filepath.Dir(record)), func(t *testing.T) {
			t.Parallel()
			report := conformance.Test(t, subject)
			if n := report.Count(conformance.Skip); n > 0 {
				t.Errorf("%d cases were skipped", n)
			}
			conformance.CheckRecord(t, report, record, false)
		})
	}
}

func TestFaultyChildrenAreCaught(t *testing.T) {
	for kind, want := range map[string][2]string{
		"says-goodbye":      {"stdio-replies", "STD-1"},
		"takes-any-version": {"stdio-version", "STD-2"},
		"takes-any-method":  {"stdio-unknown-method", "STD-3"},
		"short-buffer":      {"stdio-long-line", "STD-4"},
		"strict-about-open": {"stdio-unknown-members", "STD-4"},
		"exits-badly":       {"stdio-replies", "STD-5"},
	} {
		if r := one(t, child(kind), want[0]); r.Outcome != conformance.Fail || r.Failure.Rule != want[1] {
			t.Errorf("%s: %s\n%v", kind, r.Outcome, r.Failure)
		}
	}
}

// Starting another child in silence would hide the line, and earn it a record.
func TestLineAfterAnAnswerIsCaught(t *testing.T) {
	if r := one(t, child("logs-after-apply"), "put"); r.Outcome != conformance.Error || !strings.Contains(r.Failure.Actual, "logs belong on stderr") {
		t.Errorf("%s\n%v", r.Outcome, r.Failure)
	}
}

func TestProgramsThatAreNoSubject(t *testing.T) {
	for program, want := range map[string]string{"true": "exit status 0", "false": "exit status 1", "cat": "exactly one object"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("this system has no", program)
		}
		_, err := conformance.Run(t.Context(), conformance.AdapterCommand(program), conformance.Options{})
		if !errors.Is(err, conformance.ErrNoSubject) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s as an adapter: %v", program, err)
		}
		if _, err := conformance.Run(t.Context(), conformance.HostCommand(program), conformance.Options{}); !errors.Is(err, conformance.ErrNoSubject) {
			t.Errorf("%s as a Host: %v", program, err)
		}
	}
}

// The case wants a refusal, and none of these is one. Nor can a list of known
// failures excuse them.
func TestNoAnswerIsNoRejection(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	defer close(release)
	whenLate := func(f func()) conformance.Subject {
		return conformance.Adapter(wrap(sound(), func(err error) error {
			if err != nil {
				f()
			}
			return err
		}))
	}
	for name, test := range map[string]struct {
		subject conformance.Subject
		timeout time.Duration
		want    string
	}{
		"crash": {child("crash-on-late-batch"), 0, "stderr: the index has moved past"},
		"panic": {whenLate(func() { panic("late") }), 0, "panic: late"},
		"hang":  {whenLate(func() { <-release }), time.Second, "never returned"},
	} {
		ids := []string{"late-batch"}
		r := run(t, test.subject, conformance.Options{Only: ids, KnownFailures: ids, Timeout: test.timeout}).Cases[0]
		if r.Outcome != conformance.Error || !strings.Contains(r.Failure.Actual, test.want) {
			t.Errorf("%s: %s\n%v", name, r.Outcome, r.Failure)
		}
	}
}

// The adapter is the first to meet the fault, and reports it in words of its own.
func TestFaultOfTheMachineIsNoVerdict(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("TMP", temp) // on Windows
	failing := func(cause func() error) (*conformance.Report, error) {
		subject := conformance.Adapter(wrap(sound(), func(error) error { return errors.Join(errors.New("cannot write"), cause()) }))
		return conformance.Run(t.Context(), subject, conformance.Options{Only: []string{"put"}})
	}
	if report, err := failing(func() error { return nil }); err != nil || report.Count(conformance.Fail) != 1 {
		t.Errorf("on a sound machine: %+v, %v", report, err)
	}
	for _, when := range []string{"from the first write", "from the start"} {
		report, err := failing(func() error { return os.RemoveAll(temp) })
		if report != nil || !errors.Is(err, conformance.ErrInconclusive) || !strings.Contains(err.Error(), "TMPDIR") {
			t.Errorf("with no temporary folder, %s: %+v, %v", when, report, err)
		}
	}
}

func TestFailureIsShrunk(t *testing.T) {
	r := one(t, fault("noop-delete"), "random-1")
	if r.Outcome != conformance.Fail || len(r.Failure.Steps) != 2 || !strings.Contains(r.Failure.Steps[1], "delete") {
		t.Errorf("want a put and a delete, got %s\n%v", r.Outcome, r.Failure)
	}
}

func TestOnlyAWholePassConforms(t *testing.T) {
	for name, test := range map[string]struct {
		subject conformance.Subject
		options conformance.Options
		want    conformance.Outcome // of exactly one case
	}{
		"one case":      {conformance.Adapter(sound()), conformance.Options{Only: []string{"put"}}, conformance.Pass},
		"known failure": {fault("capped-limit"), conformance.Options{KnownFailures: []string{"limit-large"}}, conformance.KnownFailure},
		"mended":        {conformance.Adapter(sound()), conformance.Options{Only: []string{"put"}, KnownFailures: []string{"put"}}, conformance.Fail},
	} {
		report, record := run(t, test.subject, test.options), new(bytes.Buffer)
		if report.Count(test.want) != 1 || report.Conformant || report.WriteRecord(record) == nil || record.Len() > 0 {
			t.Errorf("%s: %d cases ended as %s, and the record is %q", name, report.Count(test.want), test.want, record)
		}
	}
	if _, err := conformance.Run(t.Context(), conformance.Adapter(sound()), conformance.Options{KnownFailures: []string{"putt"}}); err == nil {
		t.Error("a misspelt case was accepted")
	}
}

func TestRecordCoversOnlyDeclaredModes(t *testing.T) {
	var data bytes.Buffer
	report := run(t, conformance.Host(faulty.SoundHost.Open), conformance.Options{})
	err := report.WriteRecord(&data)
	record, decodeErr := attest.DecodeConformance(data.Bytes())
	if err := errors.Join(err, decodeErr); err != nil {
		t.Fatal(err)
	}
	if !record.Covers(attest.Host, report.Component, manifest.Scoped) || record.Covers(attest.Host, report.Component, manifest.PreBounded) {
		t.Errorf("the record is %s", &data)
	}
}

func TestCases(t *testing.T) {
	for role, least := range map[attest.Role]int{attest.Retriever: 80, attest.Host: 15} {
		ids := map[string]bool{}
		for _, c := range conformance.Cases(role) {
			if ids[c.ID] || len(c.Rules) == 0 || c.Title == "" {
				t.Errorf("%+v is repeated or incomplete", c)
			}
			ids[c.ID] = true
		}
		if len(ids) < least {
			t.Errorf("%d cases for a %s", len(ids), role)
		}
	}
}

func TestReports(t *testing.T) {
	const markup = "<script>\x1b[2J"
	subject := conformance.Adapter(wrap(faulty.Adapter{Name: markup}.Opener(), func(error) error { return errors.New(markup) }))
	report := run(t, subject, conformance.Options{
		Only:  []string{"no-store", "put", "relabel", "stdio-version"},
		Rerun: func(id string) string { return "again " + id },
	})
	written := func(write func(io.Writer) error) string {
		var s strings.Builder
		if err := write(&s); err != nil {
			t.Fatal(err)
		}
		return s.String()
	}

	text, page, junit := written(report.WriteText), written(report.WriteHTML), written(report.WriteJUnit)
	for _, s := range []string{text, page, junit} {
		for _, want := range []string{"ADP-4", "apply to succeed", "zoo/otter", "again put", "relabel", "script"} {
			if !strings.Contains(s, want) {
				t.Errorf("%q is not in\n%s", want, s)
			}
		}
	}
	if strings.Contains(text, "\x1b") || strings.Contains(page+junit, "<script>") {
		t.Error("the subject's words did not stay text")
	}

	var suite struct {
		Tests    int      `xml:"tests,attr"`
		Failures []string `xml:"testcase>failure"`
		Skipped  []string `xml:"testcase>skipped"`
	}
	if err := xml.Unmarshal([]byte(junit), &suite); err != nil || suite.Tests != 4 || len(suite.Failures) != 2 || len(suite.Skipped) != 1 {
		t.Errorf("%v in\n%s", err, junit)
	}

	decoded := new(conformance.Report)
	if err := json.Unmarshal([]byte(written(report.WriteJSON)), decoded); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(report, decoded); diff != "" {
		t.Error(diff)
	}
}
