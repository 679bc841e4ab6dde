// Package realdata finds the public corpora that tests and benchmarks read but
// that the project does not ship. CONTRIBUTING.md says what they are.
package realdata

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Dir returns the folder of a set such as "eips/2026-02", or skips the test.
func Dir(t testing.TB, set string) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	root := cmp.Or(os.Getenv("CAMBIUM_TEST_DATA"), filepath.Join(here, "../../../../shared/data"))
	dir := filepath.Join(root, set)
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("the data set %s is absent; set CAMBIUM_TEST_DATA to the folder that holds it", set)
	}
	return dir
}

// Copy returns a writable copy of a set, or skips the test.
func Copy(t testing.TB, set string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(Dir(t, set))); err != nil {
		t.Fatal(err)
	}
	return dir
}
