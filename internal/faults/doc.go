// Package faults holds the tests behind docs/reliability.md: kills, full disks,
// damaged state, races, limits and real folders. It has no other code.
//
// The default run takes a sample of each sweep. To run all of them:
//
//	go test ./internal/faults -v -timeout 1h -full -kills 200
package faults
