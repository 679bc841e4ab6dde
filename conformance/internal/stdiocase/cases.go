// Package stdiocase holds the cases that judge a child process's use of the
// transport. They write the requests out by hand, and share no code with the client.
package stdiocase

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/conformance/internal/hostcase"
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
	"github.com/cambium-retrieve/retrieve/internal/jsonl"
)

// Cases returns the cases, which are the same for adapters and Hosts.
func Cases() []trial.Case {
	hello := exchange{`{"id":1,"method":"open","params":{"protocol":"PROTOCOL/v1"HOME}}`, 1, "result"}
	ask := exchange{`{"id":41,"method":"ASK","params":{}}`, 41, "result"}
	return []trial.Case{
		define("stdio-replies", "Replies carry their request's id, and the child exits when its input ends", trial.Rules(trial.Replies, trial.Exits),
			hello, ask, exchange{`{ "params": {}, "method": "ASK", "id": 7 }`, 7, "result"}),
		define("stdio-version", "Another version of the protocol is refused", trial.Rules(trial.Greets),
			exchange{`{"id":1,"method":"open","params":{"protocol":"PROTOCOL/v999"HOME}}`, 1, "error"}),
		define("stdio-unknown-method", "An unknown method is refused, and the child goes on", trial.Rules(trial.Declines),
			hello, exchange{`{"id":2,"method":"dance","params":{}}`, 2, "error"}, ask),
		define("stdio-unknown-members", "Unknown members are ignored, among a method's own too", trial.Rules(trial.Tolerates),
			exchange{`{"id":1,"method":"open","note":"é\u00e9","params":{"hint":1,"protocol":"PROTOCOL/v1"HOME}}`, 1, "result"}, ask),
		define("stdio-long-line", "A line of 20 MiB is read", trial.Rules(trial.Tolerates),
			hello, exchange{`{"id":2,"method":"ASK","params":{"padding":"PADDING"}}`, 2, "result"}, ask),
	}
}

// An exchange is a request, and the id and kind of its reply.
type exchange struct {
	request string
	id      int
	kind    string
}

func define(id, title string, rules []trial.Rule, exchanges ...exchange) trial.Case {
	var requests []string
	for _, e := range exchanges {
		requests = append(requests, e.request)
	}
	text := "start the child, and end its input after these lines: " + strings.Join(requests, " ")
	c := trial.Once(id, title, rules, text, func(t *trial.T) { converse(t, rules[0], strings.Join(requests, "\n")+"\n", exchanges) })
	c.Stdio = true
	return c.In(trial.EveryMode...)
}

func converse(t *trial.T, rule trial.Rule, input string, exchanges []exchange) {
	home, err := json.Marshal(t.Home("store"))
	t.Must(err)
	command, blanks := t.Command, []string{"PROTOCOL", "cambium-adapter", "HOME", `,"home":` + string(home), "ASK", "describe"}
	if t.Role == attest.Host {
		world := filepath.Join(t.Dir, "world.json")
		t.Must(os.WriteFile(world, hostcase.FirstWorld(t.Mode).File(), 0o600))
		command, blanks = append(slices.Clone(command), world), []string{"PROTOCOL", "cambium-host", "HOME", "", "ASK", "observe"}
	}
	if strings.Contains(input, "PADDING") {
		blanks = append(blanks, "PADDING", strings.Repeat("x", 20<<20))
	}

	cmd := jsonl.Command(t.Ctx, command)
	cmd.Stdin = strings.NewReader(strings.NewReplacer(blanks...).Replace(input))
	output, exit := cmd.Output()

	lines := slices.Collect(strings.Lines(string(output)))
	for i, e := range exchanges {
		expected := fmt.Sprintf(`a line with "id":%d and an object named %q`, e.id, e.kind)
		t.Expect(rule, i < len(lines), expected, "the output ended (%v)", exit)
		var reply map[string]any
		err := json.Unmarshal([]byte(lines[i]), &reply)
		t.Expect(trial.Replies, err == nil && reply["id"] == float64(e.id), expected, "%.200q", lines[i])
		_, ok := reply[e.kind].(map[string]any)
		t.Expect(rule, ok, expected, "%.200q", lines[i])
	}
	t.Expect(trial.Replies, len(lines) == len(exchanges), "no more output", "%.200q", lines[len(exchanges):])
	t.Expect(trial.Exits, exit == nil, "exit status 0", "%v", exit)
}
