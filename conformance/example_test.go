package conformance_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

func ExampleRun() {
	options := conformance.Options{Only: []string{"no-labels", "hidden-terms"}}
	report, err := conformance.Run(context.Background(), conformance.Adapter(lexical.Open), options)
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range report.Cases {
		fmt.Println(c.Outcome, c.Rules, c.Title)
	}
	// Output:
	// pass [ADP-13] No labels, or blank ones, match nothing
	// pass [ADP-18] Hidden chunks do not make a word less rare
}
