package manifest_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/cambium-retrieve/retrieve/manifest"
)

func ExampleDecode() {
	data := download() // the output of "cambium-retrieve manifest"
	m, err := manifest.Decode(data)
	if err != nil {
		log.Fatal(err)
	}
	for _, o := range m.Objects {
		fmt.Printf("%s may retrieve %s, bytes %d to %d\n", m.Principal, o.Path, o.Spans[0].Start, o.Spans[0].End)
	}

	_, err = manifest.Decode(bytes.Replace(data, []byte("alice"), []byte("bob"), 1))
	fmt.Println(err)
	// Output:
	// alice may retrieve leave.md, bytes 0 to 10
	// malformed manifest: manifest_id is not that of the header and objects
}
