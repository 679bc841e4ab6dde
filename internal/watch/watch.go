// Package watch tells a long-lived process what changed in a workspace, so that
// a query need not stat every page.
//
// It reads inotify directly and without blocking. The kernel queues an event
// before the call that caused it returns, so draining the queue is a barrier: a
// change that finished before [Watcher.Drain] began is in its result. Where that
// does not hold, on other systems and on network filesystems, Drain always says
// that anything may have changed.
package watch

// An Event says that something happened to a path.
type Event struct {
	Path   string
	Folder bool
}
