package envelope_test

import (
	"bytes"
	"fmt"

	"github.com/cambium-retrieve/retrieve/envelope"
)

func ExampleOpen() {
	logged, _ := citing("", "You have sixteen weeks.").Encode()

	e, err := envelope.Open(logged, public) // a key that you chose, from ParseKeys
	fmt.Println(e.Passage, err)

	_, err = envelope.Open(bytes.Replace(logged, []byte("sixteen"), []byte("seventy"), 1), public)
	fmt.Println(err)
	// Output:
	// You have sixteen weeks. <nil>
	// altered since it was signed
}

func ExampleEnvelope_Quote() {
	e := citing("# Leave\n\n", "You have sixteen\nweeks.")
	for _, quotation := range []string{"have sixteen", "sixteen weeks", "seventy weeks"} {
		q := e.Quote(quotation)
		fmt.Println(q.Match, q.Span)
	}
	// Output:
	// exact {13 25}
	// white-space-differs {18 31}
	// absent {0 0}
}
