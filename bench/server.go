//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/bearer"
)

const (
	searchBody = `{"query":%q,"k":10}`
	toolCall   = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"search","arguments":` + searchBody + "}}\n"
	handshake  = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}` + "\n"
)

// server times real serve and mcp processes, as far as the last byte of each
// answer, beside the SDK in this process.
func (r *run) server() {
	log.Print("server")
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	check(l.Close())
	serve := exec.Command(r.cli, "-C", r.dir, "--state", r.state, "serve", "--listen", l.Addr().String())
	check(serve.Start())
	defer stop(serve)
	url := "http://" + l.Addr().String()
	awaitReady(url)

	issuer := must(bearer.NewIssuer(r.state, nil))
	token := func(name string) string {
		return must(issuer.Issue(bearer.Identity{Principal: host.Principal{Name: name}, Expires: time.Now().Add(time.Hour)}))
	}
	post := func(token, path, body string) []byte {
		request := must(http.NewRequest(http.MethodPost, url+path, strings.NewReader(body)))
		request.Header = http.Header{
			"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		}
		response, err := http.DefaultClient.Do(request)
		check(err)
		defer response.Body.Close()
		return must(io.ReadAll(response.Body))
	}
	r.transports(token("half"), post)

	texts := r.Queries(r.Principals)
	for round := range 3 {
		r.edit()
		for user := range r.Principals {
			mustBeResults(post(token(fmt.Sprint("user", user)), "/v1/search", fmt.Sprintf(searchBody, texts[(user+round)%len(texts)])))
		}
	}
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", serve.Process.Pid)))
	peakKiB := must(strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64))
	r.memory("Peak memory of a server with 1,000 active principals", peakKiB/1024, 1024)
}

func (r *run) transports(token string, post func(token, path, body string) []byte) {
	mcp := exec.Command(r.cli, "-C", r.dir, "--state", r.state, "--as", "half", "mcp")
	requests, replies := must(mcp.StdinPipe()), bufio.NewReaderSize(must(mcp.StdoutPipe()), 1<<20)
	check(mcp.Start())
	defer stop(mcp)
	call := func(lines string) []byte {
		must(io.WriteString(requests, lines))
		return must(replies.ReadBytes('\n'))
	}
	call(handshake)
	must(io.WriteString(requests, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"))

	retriever := r.open()
	defer retriever.Close()
	ways := []struct {
		name  string
		ask   func(query string) []byte
		times samples
	}{
		{name: "HTTP", ask: func(q string) []byte { return post(token, "/v1/search", fmt.Sprintf(searchBody, q)) }},
		{name: "MCP over HTTP", ask: func(q string) []byte { return post(token, "/mcp", fmt.Sprintf(toolCall, q)) }},
		{name: "MCP over stdio", ask: func(q string) []byte { return call(fmt.Sprintf(toolCall, q)) }},
	}
	var sdk samples
	for range 2 { // the first warms each process
		sdk = nil
		for i := range ways {
			ways[i].times = nil
		}
		// Each starts at another query, so that none finds the processor's cache warm.
		texts := r.Queries(queries)
		for n := range texts {
			sdk = append(sdk, r.search(retriever.As("half"), texts[n]))
			for i, way := range ways {
				var answer []byte
				query := texts[(n+(i+1)*queries/4)%queries]
				ways[i].times = append(ways[i].times, timed(func() { answer = way.ask(query) }))
				mustBeResults(answer)
			}
		}
	}
	for _, way := range ways {
		r.more("Warm search by "+way.name, way.times.median(), baseline{"the SDK", sdk.median()}, time.Millisecond)
	}
}

func mustBeResults(answer []byte) {
	if !bytes.Contains(answer, []byte("retrieval_snapshot_status")) || bytes.Contains(answer, []byte("unsupported")) {
		log.Panicf("the server answered %s", answer)
	}
}

func awaitReady(url string) {
	for range 1200 {
		if response, err := http.Get(url + "/readyz"); err == nil {
			check(response.Body.Close())
			if response.StatusCode == http.StatusOK {
				return
			}
		}
		time.Sleep(100 * time.Millisecond)
	}
	log.Panic("the server did not get ready")
}

func stop(cmd *exec.Cmd) {
	_ = cmd.Process.Signal(os.Interrupt)
	_ = cmd.Wait()
}
