package cli_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"
	"time"
)

// driver clicks each filter of the report in its frame, and writes down what shows.
const driver = `<!doctype html><meta charset="utf-8"><pre></pre><iframe src="/report"></iframe><script>
onload = () => {
  const page = frames[0].document, say = line => document.querySelector("pre").append(line + "\n");
  const shown = selector => [...page.querySelectorAll(selector)].filter(e => e.checkVisibility());
  const texts = selector => shown(selector).map(e => e.innerText).join("|");
  say("title: " + page.title);
  say("active elements: " + page.querySelectorAll("script, img, link, a, [src], [onerror]").length);
  say("deleted: " + texts("del") + "; inserted: " + texts("ins") + ".");
  say("withdrawn: " + texts("td"));
  say("marked: " + texts(".current mark"));
  say("surroundings: " + texts(".stale blockquote span").replace(/\s+/g, " "));
  for (const filter of shown("label")) {
    filter.click();
    say(filter.innerText.trim() + ": " + shown("article").length + " cards, " + shown("table").length + " tables");
  }
};
</script>`

func TestReportInABrowser(t *testing.T) {
	browser, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	o := newOffice(t)
	o.quarter()
	pages := map[string]string{"/": driver, "/report": o.run(1, "verify --as alice --format html log.jsonl")}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, pages[r.URL.Path])
	}))
	defer server.Close()

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--dump-dom", server.URL,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, browser, args...).Output()
	o.ok(err)
	o.has(string(dom),
		"title: Citation audit\n", "active elements: 0\n", "deleted: sixteen; inserted: eighteen.",
		"withdrawn: handbook/time-off.md|invalidated|2|log.jsonl:6, log.jsonl:7|handbook/expenses.md|removed|1|log.jsonl:4\n",
		"marked: =HYPERLINK(1);@SUM(2) &lt;/mark&gt;&lt;img src=x onerror=alert(1)&gt;&lt;script&gt;",
		"surroundings: | ## How to ask Tell your manager",
		"8 in all: 8 cards, 1 tables", "1 invalid: 1 cards, 0 tables", "5 stale: 5 cards, 1 tables", "1 withheld: 1 cards, 0", "1 current: 1 cards, 0")
}
