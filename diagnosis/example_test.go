package diagnosis_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/cambium-retrieve/retrieve/diagnosis"
)

func ExampleReport() {
	// The output of "cambium-retrieve diagnose --json".
	const output = `{"format": "cambium-diagnosis/v1",
		"objects": [{"path": "lunch.md", "outcome": "ineligible", "reason": "not-approved",
			"facts": [{"name": "status", "value": "draft", "owner": "frontmatter.status"}]}],
		"aggregates": [{"group_by": "outcome", "value": "unsupported", "count": 3}]}`
	var report diagnosis.Report
	if err := json.Unmarshal([]byte(output), &report); err != nil {
		log.Fatal(err)
	}
	for _, page := range report.Objects {
		fmt.Printf("%s is %s (%s)\n", page.Path, page.Outcome, page.Reason)
		for _, fact := range page.Facts {
			fmt.Printf("  %s is %v\n", fact.Owner, fact.Value)
		}
	}
	for _, bucket := range report.Aggregates {
		fmt.Printf("%d more have the %s %s\n", bucket.Count, bucket.GroupBy, bucket.Value)
	}
	// Output:
	// lunch.md is ineligible (not-approved)
	//   frontmatter.status is draft
	// 3 more have the outcome unsupported
}
