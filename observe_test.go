//go:build unix

package retrieve_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/aside"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
)

// Spec: POL-7.
func TestNoFinishedChangeIsMissed(t *testing.T) {
	t.Parallel()
	changes := map[string]func(w *workspace, outside string){
		"same size and time": func(w *workspace, _ string) {
			info, err := os.Stat(w.file(leave))
			w.ok(err)
			w.edit(leave, "sixteen", "fifteen")
			w.ok(os.Chtimes(w.file(leave), info.ModTime(), info.ModTime()))
		},
		"through a hard link": func(w *workspace, outside string) {
			w.ok(os.WriteFile(filepath.Join(outside, "link"), []byte(strings.Replace(w.read(timeOff), "Five", "Four", 1)), 0o666))
		},
		"in a new folder": func(w *workspace, _ string) { w.guide("handbook/new/deep/page.md", "walrus") },
		"in a folder moved in": func(w *workspace, outside string) {
			w.ok(os.Rename(w.file("hr"), filepath.Join(outside, "hr")))
			w.manifest("alice")
			w.ok(os.Rename(filepath.Join(outside, "hr"), w.file("handbook/moved")))
			before := w.manifest("alice")
			w.edit("handbook/moved/hiring.md", "Two", "Ten")
			w.equal("an edit in it is missed", false, before.ID == w.manifest("alice").ID)
		},
		"the root is swapped": func(w *workspace, outside string) {
			next := filepath.Join(outside, "next")
			w.ok(os.CopyFS(next, os.DirFS(w.dir)))
			w.ok(errors.Join(os.Remove(filepath.Join(next, expenses)), os.Remove(w.dir), os.Symlink(next, w.dir)))
		},
	}
	type prepared struct {
		*workspace
		outside string
	}
	cases := map[string]prepared{}
	for name := range changes {
		for _, mode := range []string{"watched", "scanned", "next process"} {
			w, outside := newHandbook(t), t.TempDir()
			w.ok(errors.Join(os.Link(w.file(timeOff), filepath.Join(outside, "link")), os.Symlink(w.dir, filepath.Join(outside, "live"))))
			w.dir, w.opts.NoWatch = filepath.Join(outside, "live"), mode != "watched"
			cases[name+"/"+mode] = prepared{w, outside}
		}
	}
	time.Sleep(2100 * time.Millisecond) // until then no stamp is trusted, and every page is hashed
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			c.TB = t
			w := c.open()
			before := w.manifest("alice")
			change, mode, _ := strings.Cut(name, "/")
			changes[change](w, c.outside)
			if mode == "next process" {
				w = w.open()
			}
			after := w.manifest("alice")
			w.equal("the change is missed", false, before.ID == after.ID)
			w.equal("the manifest", newWorkspace(t, w.dir).open().manifest("alice"), after)
		})
	}
}

// Spec: POL-2, POL-5, POL-8.
func TestOddFilesAreUnsupportedAndStopNothing(t *testing.T) {
	w := newHandbook(t).open()
	want, excluded := w.paths("alice"), w.outcomes()
	outside := newHandbook(t)
	w.ok(errors.Join(
		os.Symlink("../"+salaries, w.file("handbook/inside.md")),
		os.Symlink(outside.file(hiring), w.file("handbook/outside.md")),
		os.Symlink("../hr", w.file("handbook/folder")),
		syscall.Mkfifo(w.file("handbook/pipe.md"), 0o666),
	))
	w.guide("handbook/latin.md", "caf\xe9")
	w.guide("handbook/nul.md", "a\x00b")
	w.guide("handbook/n\xe9.md", "text")
	w.write("handbook/broken.md", "---\nstatus: [\n---\ntext")
	w.guide("handbook/huge.md", "text")
	w.ok(os.Truncate(w.file("handbook/huge.md"), corpus.MaxPageBytes+1))
	w.guide("handbook/node_modules/dependency.md", "text")
	w.guide("handbook/.obsidian/note.md", "text")
	for path, reason := range map[string]string{
		"inside.md": "not-a-file", "outside.md": "not-a-file", "pipe.md": "not-a-file", "latin.md": "not-utf-8", "nul.md": "not-utf-8",
		`n\xe9.md`: "name-not-utf-8", "broken.md": "frontmatter-invalid", "huge.md": "page-too-large",
	} {
		excluded["handbook/"+path] = "unsupported " + reason
	}
	w.equal("outcomes", excluded, w.outcomes())
	w.equal("the manifest", want, w.paths("alice"))
	w.sync()
	w.finds("alice", "sixteen band interviewers", envelope.Current, leave)
}

// Spec: CHK-2.
func TestPagesAsPeopleSaveThem(t *testing.T) {
	w := newHandbook(t).open()
	const page = "---\nType: Guide\nSTATUS: approved\nnote: narwhal\n---\n\n# Walrus 🦭\n\nnaïve 海象\n"
	pages := map[string]string{
		"plain.md": page, "bom.md": "\ufeff" + page, "crlf.md": strings.ReplaceAll(page, "\n", "\r\n"), "blank.md": "\n\n" + page,
		"a [b] *c* 名前.md": page, "long.md": page + "\n" + strings.Repeat("x", 100_000),
	}
	for name, content := range pages {
		w.write("handbook/"+name, content)
		w.write("handbook/draft "+name, strings.Replace(content, "approved", "DRAFT", 1))
	}
	w.guide("handbook/empty.md", "")
	w.sync()
	for _, query := range []string{"walruses", "NAIVE", "海象"} {
		results := w.search("alice", query, 20)
		w.equal("hits for "+query, len(pages), len(results.Passages))
		w.equal("drafts among them", false, strings.Contains(results.Context(), "draft"))
	}
	w.finds("alice", "narwhal", envelope.Current)
	w.equal("an empty page is listed", true, slices.Contains(w.paths("alice"), "handbook/empty.md"))
}

// Spec: POL-4.
func TestDependenciesSpread(t *testing.T) {
	w := newHandbook(t).open()
	want := w.outcomes()
	for name, c := range map[string]struct{ sources, outcome string }{
		"sound":    {"[d/wiki, ./relative.md]", ""},
		"wiki":     {`"[[time-off#Sick days|see]]"`, ""},
		"relative": {"../hr/hiring", ""},
		"missing":  {"d/none.md", "unsupported source-missing"},
		"escape":   {"../../outside.md", "unsupported source-excluded"},
		"url":      {"https://example.org/", "unsupported source-missing"},
		"self":     {"d/self.md", "unsupported source-cycle"},
		"ping":     {"d/pong.md", "unsupported source-cycle"},
		"pong":     {"d/ping.md", "unsupported source-cycle"},
		"draft":    {"handbook/remote-work.md", "ineligible source-ineligible"},
		"far":      {"d/draft.md", "ineligible source-ineligible"},
		"worst":    {"[d/far.md, d/missing.md]", "unsupported source-unsupported"},
	} {
		w.guide("d/"+name+".md", "text", "sources: "+c.sources)
		if c.outcome != "" {
			want["d/"+name+".md"] = c.outcome
		}
	}
	w.equal("outcomes", want, w.outcomes())

	w.edit("handbook/remote-work.md", "draft", "approved")
	w.guide("d/none.md", "text")
	for _, path := range []string{"handbook/remote-work.md", "d/draft.md", "d/far.md", "d/missing.md", "d/worst.md"} {
		delete(want, path)
	}
	w.equal("once the sources are mended", want, w.outcomes())
}

// Spec: POL-6.
func TestAnUnreadableWorkspaceRemovesNothing(t *testing.T) {
	w := syncedHandbook(t)
	watermark := w.status("bob").Watermark
	if os.Geteuid() == 0 {
		t.Skip("root can read every folder; internal/corpus tests the same with a failing tree")
	}
	w.ok(os.Chmod(w.file("hr"), 0))
	_, syncErr := w.Sync(t.Context())
	_, err := w.As("alice").Manifest(t.Context())
	w.ok(os.Chmod(w.file("hr"), 0o777))
	w.refused(envelope.WorkspaceUnreadable, syncErr)
	w.refused(envelope.WorkspaceUnreadable, err)
	w.equal("who is told the folder", []bool{true, false}, []bool{strings.Contains(syncErr.Error(), "hr"), strings.Contains(err.Error(), "hr")})
	w.equal("the watermark", watermark, w.finds("bob", "interviewers", envelope.Current, hiring).Watermark)
}

// Spec: POL-1, POL-8.
func TestStateStaysOutAndPolicyIsNeeded(t *testing.T) {
	w := syncedHandbook(t)
	inputError := func(what string, err error) {
		t.Helper()
		if e, ok := errors.AsType[*retrieve.InputError](err); !ok || e.File == "" || e.Remedy == "" {
			t.Errorf("%s: got %v, want an input error with a file and a remedy", what, err)
		}
	}
	_, err := retrieve.Open(t.Context(), w.dir, retrieve.Options{State: w.file(".state")})
	inputError("state inside the workspace", err)
	_, err = retrieve.Open(t.Context(), w.dir, retrieve.Options{State: newHandbook(t).dir})
	inputError("state among other files", err)

	w.finds("alice", "sixteen", envelope.Current, leave)
	w.ok(os.Remove(w.file("retrieval.yaml")))
	_, err = w.As("alice").Search(t.Context(), "sixteen", 1)
	inputError("no policy", err)
}

// Spec: MAN-1.
func TestAnOldSnapshotBringsNoPageBackIntoScope(t *testing.T) {
	w := syncedHandbook(t)
	cited := w.search("alice", "sixteen", 1).Passages[0]
	old, err := w.As("alice").At(t.Context(), retrieve.When{})
	w.ok(err)
	w.edit("retrieval.yaml", "README.md", leave)
	w.edit(leave, "sixteen", "fifteen")
	w.equal("the pages in scope", []string{expenses, timeOff}, w.paths("alice"))

	verdict, err := old.Verify(t.Context(), &cited)
	w.ok(err)
	w.equal("the reason", retrieve.ReasonChangedMeanwhile, verdict.Reason)
	w.equal("the pages afterwards", []string{expenses, timeOff}, w.paths("alice"))
}

// Spec: POL-7.
func TestAnEditThroughANewHardLinkChangesBothPages(t *testing.T) {
	w := newHandbook(t).open()
	w.equal("the pages", []string{expenses, leave, timeOff}, w.paths("alice"))
	w.ok(os.Link(w.file(expenses), w.file("hr/expenses.md")))
	w.manifest("alice")
	w.edit("hr/expenses.md", "approved", "retired")
	w.equal("the pages afterwards", []string{leave, timeOff}, w.paths("alice"))
}

// Spec: POL-7.
func TestARefusedFirstCallForgetsNoChange(t *testing.T) {
	w := newHandbook(t).open()
	w.equal("the pages", []string{expenses, leave, timeOff}, w.paths("alice"))
	w.edit(expenses, "approved", "retired")
	w = w.open()
	w.edit("grants.yaml", "tenant: acme", "tenant: zenith")
	if _, err := w.As("alice").Manifest(t.Context()); err == nil {
		t.Error("another tenant was served")
	}
	w.edit("grants.yaml", "tenant: zenith", "tenant: acme")
	w.equal("the pages afterwards", []string{leave, timeOff}, w.paths("alice"))
}

// Two processes that first read a file at different ages stamp it differently.
// If that counted as a change, two followers would take turns to sync for ever.
func TestFollowIgnoresAnotherProcessSyncingTheSamePages(t *testing.T) {
	t.Parallel()
	w := syncedHandbook(t)
	ctx, stop := context.WithCancel(t.Context())
	puts := make(chan int, 1000)
	var following sync.WaitGroup
	defer following.Wait()
	defer stop()
	following.Go(func() { w.Follow(ctx, func(r retrieve.SyncReport, _ error) { puts <- r.Put }) })
	w.equal("chunks put at first", 0, <-puts)

	time.Sleep(2100 * time.Millisecond) // until stamps are trusted
	w.open().sync()
	time.Sleep(200 * time.Millisecond) // a chance to go wrong
	w.guide("new.txt", "walrus")
	w.ok(os.Rename(w.file("new.txt"), w.file("handbook/new.md")))
	w.equal("chunks put by its next sync", 1, <-puts)
}

// Spec: DIS-2.
func TestADenyCoversANameThatIsNotUTF8(t *testing.T) {
	w := newHandbook(t).open()
	w.write("grants.yaml", w.read("grants.yaml")+`  - {to: [user:olivia], paths: ["hr/*.md"]}`)
	want := w.outcomes()
	for _, folder := range []string{"hr", "handbook"} {
		if err := os.WriteFile(w.file(folder+"/caf\xe9.md"), nil, 0o666); err != nil {
			t.Skipf("this filesystem refuses such names: %v", err)
		}
	}
	want[`handbook/caf\xe9.md`] = "unsupported name-not-utf-8"
	w.equal("the exclusions", want, w.outcomes())

	w.guide(`handbook/caf\xe9.md`, "walrus")
	delete(want, `handbook/caf\xe9.md`)
	w.equal("the exclusions when a page has that spelling", want, w.open().outcomes())
}

func TestASequelKeepsTheLastObservation(t *testing.T) {
	t.Parallel()
	w := syncedHandbook(t)
	w.write("handbook/typo.md", "---\nstatus: [\n---\n")
	explained := func(ctx context.Context) int {
		report, err := w.As("olivia").Diagnose(ctx, "handbook/typo.md")
		w.ok(err)
		return len(report.Objects)
	}
	w.equal("in a sequel", 0, explained(aside.Sequel.With(t.Context(), true)))
	w.equal("in a call of its own", 1, explained(t.Context()))
}
