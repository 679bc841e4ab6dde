// Command cambium-retrieve searches a governed corpus and checks its citations.
package main

import (
	"os"

	"github.com/cambium-retrieve/retrieve/internal/cli"
)

func main() { os.Exit(cli.Main()) }
