package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cambium-retrieve/retrieve"
)

// readInput lends read a file, or standard input for "-".
func (a *app) readInput(name string, read func(io.Reader) error) error {
	if name == "-" {
		return read(a.Stdin)
	}
	f, err := os.Open(name)
	if err != nil {
		return unopened(name, err)
	}
	defer f.Close()
	return read(f)
}

// parseFile reads a small file that a flag names.
func parseFile[T any](name string, parse func([]byte) (T, error), remedy string) (v T, err error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return v, unopened(name, err)
	}
	if v, err = parse(data); err != nil {
		return v, &retrieve.InputError{File: name, Problem: err.Error(), Remedy: remedy}
	}
	return v, nil
}

func unopened(name string, err error) error {
	return &retrieve.InputError{File: name, Problem: fmt.Sprint("it cannot be read: ", errors.Unwrap(err)), Remedy: "check its name"}
}
