// Verifier checks the envelope on its standard input against a PEM file of keys.
package main

import (
	"fmt"
	"io"
	"log"
	"os"

	"github.com/cambium-retrieve/retrieve/envelope"
)

func main() {
	keys := must(envelope.ParseKeys(must(os.ReadFile(os.Args[1]))))
	fmt.Print(must(envelope.Open(must(io.ReadAll(os.Stdin)), keys...)).Path)
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
