// Package canon is the canonical encoding of every wire format: RFC 8785 JSON,
// written one way and read strictly.
package canon

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cambium-retrieve/retrieve/digest"
)

// Marshal returns v as RFC 8785 JSON. It fails on text that is not UTF-8.
func Marshal(v any) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	err = (*jsontext.Value)(&data).Canonicalize()
	return data, err
}

// Digest returns the digest of v's canonical form. It is for values that were
// decoded from JSON or built from checked text, and panics on any other.
func Digest(v any) digest.Digest {
	data, err := Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("canon: %T has no canonical form: %v", v, err))
	}
	return digest.Of(data)
}

// Unmarshal decodes data into v, and fails unless v then has the canonical form
// that data has. So white space, the order of members and the spelling of a
// string or a number are free, while an unknown, repeated or missing member is
// an error, and so is a value that the formats do not allow.
func Unmarshal(data []byte, v any) error {
	_, err := Read(data, v)
	return err
}

// Read is [Unmarshal] that also returns the canonical form of data.
func Read(data []byte, v any) ([]byte, error) {
	// Many parsers cannot tell 1.0 from 1, so no reader may.
	got := jsontext.Value(data).Clone()
	if err := got.Canonicalize(); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(got, v, json.RejectUnknownMembers(true), allowedValues); err != nil {
		return nil, err
	}
	want, err := Marshal(v)
	if err == nil && !bytes.Equal(got, want) {
		err = errors.New("a member is missing, or is null or empty where it must be left out")
	}
	return got, err
}

// Decode is [Unmarshal] for a document whose "format" member must equal format.
// Another format is named as the cause, whatever else differs.
func Decode(data []byte, format string, v any) error {
	var head struct {
		Format string `json:"format"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	if head.Format != format {
		return fmt.Errorf("format is %q, and this release reads %q", head.Format, format)
	}
	return Unmarshal(data, v)
}
