package jsonl

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var (
	errShy = errors.New("shy")
	toy    = Protocol{Name: "toy/v1", Codes: map[string]error{"shy": errShy}}
)

type words struct {
	Text string `json:"text"`
}

func toyMethods(struct{}) (map[string]Method, error) {
	return map[string]Method{
		"split": Handle(func(w words, send Send) (words, error) {
			for word := range strings.FieldsSeq(w.Text) {
				if err := send(words{word}); err != nil {
					return w, err
				}
			}
			return w, nil
		}),
		"pid":    Handle(func(words, Send) (words, error) { return words{fmt.Sprint(os.Getpid())}, nil }),
		"refuse": Handle(func(words, Send) (any, error) { return nil, fmt.Errorf("too \x1b[31m%w", errShy) }),
		"print":  Handle(func(w words, _ Send) (words, error) { fmt.Println(w.Text); return w, nil }),
		"hang":   Handle(func(w words, _ Send) (words, error) { time.Sleep(time.Hour); return w, nil }),
		"crash": Handle(func(words, Send) (any, error) {
			fmt.Fprintln(os.Stderr, strings.Repeat("noise\n", 5000)+"out of \x1b[31mcheese")
			os.Exit(7)
			return nil, nil
		}),
	}, nil
}

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "serve" {
		if Serve(context.Background(), toy, os.Stdin, os.Stdout, toyMethods) != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func newToy(t *testing.T, protocol Protocol) *Client {
	c := NewClient(protocol, []string{os.Args[0], "serve"}, nil)
	t.Cleanup(func() { c.Close() })
	return c
}

func pid(t *testing.T, c *Client) string {
	t.Helper()
	var w words
	if err := c.Do(t.Context(), Call{Method: "pid", Result: &w}); err != nil {
		t.Fatal(err)
	}
	return w.Text
}

func TestItemsThenResult(t *testing.T) {
	var items []string
	var got words
	text := "a\n" + strings.Repeat("é", 1<<20)
	err := newToy(t, toy).Do(t.Context(), Call{Method: "split", Params: words{text}, Result: &got, Item: func(v jsontext.Value) error {
		var w words
		err := json.Unmarshal(v, &w)
		items = append(items, w.Text)
		return err
	}})
	if err != nil || got.Text != text || strings.Join(items, "\n") != text {
		t.Errorf("got %d items, %d bytes, %v", len(items), len(got.Text), err)
	}
}

func TestRefusalKeepsTheChild(t *testing.T) {
	c := newToy(t, toy)
	before := pid(t, c)
	if err := c.Do(t.Context(), Call{Method: "refuse"}); !errors.Is(err, errShy) || strings.Contains(err.Error(), "\x1b") {
		t.Errorf("refuse: %q", err)
	}
	if err := c.Do(t.Context(), Call{Method: "dance"}); err == nil || errors.Is(err, ErrBroken) {
		t.Errorf("an unknown method: %v", err)
	}
	if pid(t, c) != before {
		t.Error("the child was restarted")
	}
	c.Close()
	if err := c.Do(t.Context(), Call{Method: "pid"}); !errors.Is(err, os.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

// Spec: STD-6.
func TestBrokenChildIsReplaced(t *testing.T) {
	for name, test := range map[string]struct{ method, text, want string }{
		"crash":       {"crash", "", `stderr: out of \x1b[31mcheese`},
		"hang":        {"hang", "", "deadline exceeded"},
		"log line":    {"print", "loading...", "logs belong on stderr"},
		"wrong id":    {"print", `{"id":99,"error":{"code":"shy"}}`, `needs "id":3`},
		"null result": {"print", `{"id":3,"result":null}`, "exactly one object"},
		"wrong type":  {"print", `{"id":3,"result":{"text":1}}`, "wrong shape"},
		"stray item":  {"print", `{"id":3,"item":{}}`, "no items"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newToy(t, toy)
			before := pid(t, c)
			ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
			defer cancel()
			err := c.Do(ctx, Call{Method: test.method, Params: words{test.text}, Result: new(words)})
			if !errors.Is(err, ErrBroken) || errors.Is(err, errShy) || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want a broken child and %q", err, test.want)
			}
			if pid(t, c) == before {
				t.Error("the child was kept")
			}
		})
	}
}

func TestOtherVersionIsRefused(t *testing.T) {
	err := newToy(t, Protocol{Name: "toy/v2"}).Do(t.Context(), Call{})
	if err == nil || !strings.Contains(err.Error(), `speaks "toy/v1", not "toy/v2"`) {
		t.Errorf("got %v", err)
	}
}

// Whatever Serve is sent, all that it writes is well-formed.
func FuzzServe(f *testing.F) {
	f.Add([]byte(`{"id":1,"method":"open","params":{"protocol":"toy/v1"}}` + "\r\n" + `{"id":1,"method":"split","params":{"text":"a b"}}`))
	f.Add([]byte(`{"id":1,"method":"split"}`))
	f.Fuzz(func(t *testing.T, in []byte) {
		var out bytes.Buffer
		_ = Serve(t.Context(), toy, bytes.NewReader(in), &out, func(struct{}) (map[string]Method, error) {
			all, err := toyMethods(struct{}{})
			return map[string]Method{"split": all["split"]}, err
		})
		for line := range bytes.Lines(out.Bytes()) {
			var r reply
			_ = json.Unmarshal(line, &r)
			if _, err := parseReply(line, r.ID); err != nil {
				t.Errorf("%q %v", line, err)
			}
		}
	})
}

func FuzzParseReply(f *testing.F) {
	f.Add([]byte(`{"id":1,"result":{}}`))
	f.Add([]byte(`{"id":1,"result":{},"error":{"code":"shy"}}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		if r, err := parseReply(line, 1); err == nil && r.Error != nil && r.Result.Kind() == '{' {
			t.Errorf("%q is both a result and an error", line)
		}
	})
}
