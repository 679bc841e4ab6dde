package retrieve_test

import (
	"context"
	"sync"
	"testing"

	"github.com/cambium-retrieve/retrieve/host"
)

// A slowHost lets something happen between an observation and its issue.
type slowHost struct {
	*host.File
	meanwhile func()
}

func (h slowHost) Resolve(ctx context.Context, e host.Evidence, p host.Principal, labels []string) ([]host.Rights, error) {
	h.meanwhile()
	return h.File.Resolve(ctx, e, p, labels)
}

// Spec: FEED-1.
func TestASlowProcessDoesNotIssueARevokedPageAgain(t *testing.T) {
	quick := newHandbook(t).open()
	w := *quick
	w.opts.Host = slowHost{host.NewFile(w.file("grants.yaml")), sync.OnceFunc(func() {
		w.edit("grants.yaml", "bob: [staff, hr]", "bob: [staff]")
		w.equal("the quick process's watermark", 1, quick.feed("bob", 0).Watermark)
	})}
	f := w.open().feed("bob", 0)
	w.equal("the slow one's watermark and pages", []int{1, 3}, []int{f.Watermark, len(f.Events)})
}
