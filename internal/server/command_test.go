package server_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/cli"
	"github.com/cambium-retrieve/retrieve/internal/server/servertest"
)

const asCommand = "CAMBIUM_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

// A shell runs the command on a rig's workspace and state folder.
type shell struct {
	*servertest.Rig
	t *testing.T
}

func newShell(t *testing.T) shell { return shell{servertest.New(t, servertest.Setup{}), t} }

func (s shell) line(args []string) []string {
	return append(args, "-C", s.Dir, "--state", s.Retriever.StateDir())
}

// process returns the command as a process of its own.
func (s shell) process(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), os.Args[0], s.line(args)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), asCommand+"=1"), &s.Log
	return cmd
}

// run returns standard output if the command is to succeed, and else standard error.
func (s shell) run(exit int, args ...string) string {
	s.t.Helper()
	var stdout, stderr strings.Builder
	if got := cli.Run(s.t.Context(), cli.Env{Stdout: &stdout, Stderr: &stderr}, s.line(args)); got != exit {
		s.t.Fatalf("%v exits with %d, want %d\n%s%s", args, got, exit, &stdout, &stderr)
	}
	if exit != 0 {
		return stderr.String()
	}
	return stdout.String()
}

// workBeside runs the commands that write to the state folder.
func (s shell) workBeside() {
	s.t.Helper()
	s.run(0, "sync", "--rebuild")
	s.Edit("handbook/time-off.md", "Five", "Umpteen")
	if out := s.run(0, "search", "--as", "alice", "--sync", "--require-current", "umpteen"); !strings.Contains(out, "Umpteen") {
		s.t.Errorf("a search beside the server gave\n%s", out)
	}
}

func TestServeCommand(t *testing.T) {
	t.Parallel()
	s, idp, audit := newShell(t), servertest.StartOIDC(t), filepath.Join(t.TempDir(), "audit.jsonl")
	serve := s.process("serve", "--json", "--listen", "127.0.0.1:0", "--audit-log", audit, "--oidc-issuer", idp.URL, "--oidc-audience", servertest.Audience)
	must(t, serve.Start())
	servertest.Eventually(t, "synced", func() bool { return strings.Contains(s.Log.String(), `"msg":"synced"`) })
	s.URL = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(s.Log.String())

	olivia := strings.TrimSpace(s.run(0, "token", "--as", "olivia"))
	for _, call := range []string{"manifest", "feed", "status"} {
		if got, want := s.Do(olivia, "GET /v1/"+call, nil).Body, s.run(0, call, "--json", "--as", "olivia"); got != want {
			t.Errorf("over HTTP, %s is\n%s\nand on the command line\n%s", call, got, want)
		}
	}
	signedTime := regexp.MustCompile(`"(issued_at|signature)":"[^"]*"`)
	got, want := s.Do(olivia, "POST /v1/search", object{"query": "salary"}).Body, s.run(0, "search", "--json", "--as", "olivia", "salary")
	if signedTime.ReplaceAllString(got, "") != signedTime.ReplaceAllString(want, "") {
		t.Errorf("over HTTP, a search gives\n%s\nand on the command line\n%s", got, want)
	}
	if r := search(t, s.Rig, idp.Token(servertest.Claims{"groups": "hr"}), "interviewers"); !cites(r, "hr/hiring.md") {
		t.Errorf("erin of hr got %+v", r)
	}
	if out := s.run(0, "verify", "--as", "olivia", audit); !strings.Contains(out, salaries) || !strings.Contains(out, "hr/hiring.md") {
		t.Errorf("verifying the audit log gave\n%s", out)
	}

	s.workBeside()
	servertest.Eventually(t, "current", func() bool {
		r := search(t, s.Rig, olivia, "umpteen")
		return r.SnapshotStatus == envelope.Current && len(r.Passages) == 1
	})
	if r := s.Do(strings.TrimSpace(s.run(0, "token", "--metrics")), "GET /metrics", nil); r.Status != http.StatusOK {
		t.Errorf("the metrics: %s", r)
	}
	s.run(0, "token", "--revoke-all")
	refused(t, s.Do(olivia, "GET /v1/status", nil), http.StatusUnauthorized, "unauthenticated")

	if runtime.GOOS == "windows" {
		must(t, serve.Process.Kill()) // it has no SIGTERM
		_ = serve.Wait()
		return
	}
	s.Client.CloseIdleConnections()
	must(t, serve.Process.Signal(syscall.SIGTERM))
	must(t, serve.Wait())
}

func TestRevokingInAnotherStateFolderSaysSo(t *testing.T) {
	t.Parallel()
	served, other := newShell(t), newShell(t)
	served.Token("alice")
	for s, want := range map[shell]string{served: "is revoked", other: "Nothing was revoked"} {
		must(t, s.process("token", "--revoke-all").Run())
		if got := s.Log.String(); !strings.Contains(got, want) || !strings.Contains(got, s.Retriever.StateDir()) {
			t.Errorf("%q lacks %q or the state folder", got, want)
		}
	}
}

func TestMCPCommand(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	process := s.process("mcp", "--as", "alice")
	session := servertest.Connect(t, &mcp.CommandTransport{Command: process})
	finds := func(word string) bool {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "search", Arguments: object{"query": word}})
		must(t, err)
		text := result.Content[0].(*mcp.TextContent).Text
		return strings.Contains(text, word) && strings.Contains(text, `"retrieval_snapshot_status":"current"`)
	}
	if !finds("sixteen") || finds("Salary") {
		t.Errorf("alice's very first searches should find the handbook alone\n%s", &s.Log)
	}
	s.workBeside()
	s.Edit("handbook/expenses.md", "Meals", "Snacks")
	servertest.Eventually(t, "found the edit", func() bool { return finds("Snacks") })
	if err := session.Close(); err != nil || !process.ProcessState.Success() {
		t.Errorf("at the end of its input: %v, %v\n%s", err, process.ProcessState, &s.Log)
	}
}

func TestBadFlagsSayWhatToMend(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for line, says := range map[string]string{
		"serve --listen 8750":                           "HOST:PORT",
		"serve --tls-cert absent.pem":                   "--tls-key",
		"serve --oidc-audience handbook":                "--oidc-issuer",
		"serve --allow-origin *":                        "is no origin",
		"serve --allow-host https://search.test":        "is no host name",
		"mcp --audit-log " + s.Dir + "/audit.jsonl":     "inside the workspace",
		"mcp --audit-log " + s.Dir + "/../absent/audit": "a file that you can write",
		"token --as alice --ttl 0":                      "1s to",
		"token --as alice --metrics":                    "--as or --metrics",
		"token --as alice --revoke-all":                 "everyone's",
	} {
		args := strings.Fields(line)
		if args[0] == "serve" {
			args = append([]string{"serve", "--listen", "127.0.0.1:0"}, args[1:]...)
		}
		if out := s.run(2, args...); !strings.Contains(out, says) {
			t.Errorf("%s: %q lacks %q", line, out, says)
		}
	}
	if out := s.run(3, "token", "--as", "alise"); !strings.Contains(out, "add them to the grants") {
		t.Errorf("a token for a misspelt name: %s", out)
	}
}
