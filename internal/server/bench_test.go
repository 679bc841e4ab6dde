package server_test

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cambium-retrieve/retrieve/internal/server/servertest"
	"github.com/cambium-retrieve/retrieve/internal/synth"
)

// BenchmarkSearch is one warm search for 10 passages by each way in. The plain
// forms stop at the reply's bytes. The client forms add the official MCP client.
func BenchmarkSearch(b *testing.B) {
	corpus := synth.Corpus{Pages: 2000}
	rig, queries := serveSynthetic(b, corpus), corpus.Queries(64)
	token, caller := rig.Token("half"), rig.Retriever.As("half")
	arguments := func(query string) object { return object{"query": query, "k": 10} }
	isCurrent := func(reply string) bool { return strings.Contains(reply, `"retrieval_snapshot_status":"current"`) }
	run := func(name string, search func(query string) bool) {
		b.Run(name, func(b *testing.B) {
			for _, query := range queries {
				search(query)
			}
			b.ReportAllocs()
			var took []time.Duration
			for b.Loop() {
				began := time.Now()
				if !search(queries[len(took)%len(queries)]) {
					b.Fatal("the search failed")
				}
				took = append(took, time.Since(began))
			}
			slices.Sort(took)
			b.ReportMetric(float64(took[len(took)/2].Microseconds()), "p50-µs")
		})
	}

	run("sdk", func(query string) bool {
		_, err := caller.Search(b.Context(), query, 10)
		return err == nil
	})
	run("http", func(query string) bool { return isCurrent(rig.Do(token, "POST /v1/search", arguments(query)).Body) })
	run("mcp-http", func(query string) bool {
		return isCurrent(rig.Do(token, "POST /mcp", servertest.ToolCall("search", arguments(query))).Body)
	})

	pipes := rig.OverPipes("half")
	replies := bufio.NewReaderSize(pipes.Reader, 1<<16)
	send := func(message string) string {
		fmt.Fprintln(pipes.Writer, message)
		reply, _ := replies.ReadString('\n')
		return reply
	}
	send(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`)
	_, _ = io.WriteString(pipes.Writer, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n")
	run("mcp-stdio", func(query string) bool { return isCurrent(send(servertest.ToolCall("search", arguments(query)))) })

	for name, transport := range map[string]mcp.Transport{"mcp-http-client": rig.OverHTTP(token), "mcp-stdio-client": rig.OverPipes("half")} {
		session := servertest.Connect(b, transport)
		run(name, func(query string) bool {
			result, err := session.CallTool(b.Context(), &mcp.CallToolParams{Name: "search", Arguments: arguments(query)})
			return err == nil && !result.IsError
		})
	}
}
