//go:build !linux

package watch

// A Watcher knows nothing on this system.
type Watcher struct{}

// New returns a watcher of the folder at root.
func New(string) *Watcher { return nil }

// Add does nothing.
func (*Watcher) Add(string) {}

// Drain reports that it cannot tell what changed.
func (*Watcher) Drain() (events []Event, complete bool) { return nil, false }

// Close does nothing.
func (*Watcher) Close() {}
