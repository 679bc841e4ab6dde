//go:build linux || darwin

package lexical

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/cambium-retrieve/retrieve/adapter"
)

// A limit on the size of files stands in for a full disk. It binds the whole
// process, so the test runs in a child.
func TestFullDiskFailsAndLosesNothing(t *testing.T) {
	dir, ok := inChild()
	if !ok {
		if output, err := child(t, t.TempDir()).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	var room syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &room))
	defer func() { check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &room)) }()
	batch := func(n, words int) adapter.Batch {
		var text strings.Builder
		for i := range words {
			text.WriteString(id(n, i).Hex() + " ")
		}
		return batchOf(n, fmt.Sprint(&text, "count"))
	}
	for _, test := range []struct {
		step  string
		limit uint64
		words int
	}{
		{"adding", 100, 1},
		{"adding", 140 << 10, 2000},
		{"merging", 140 << 10, 400},
	} {
		l := open(t, dir)
		check(t, l.Drop(t.Context()))
		countTo(t, l, 1)
		check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: test.limit, Max: room.Max}))
		var err error
		n := 1
		for err == nil && n < 50 {
			n++
			err = l.Apply(t.Context(), batch(n, test.words))
		}
		if err == nil || errors.Is(err, adapter.ErrDamaged) || !strings.Contains(err.Error(), test.step) {
			t.Errorf("%s: err = %v", test.step, err)
		}
		expect(t, l, stamp(n-1), "count", n-1)
		if left := l.store.segments(); len(left) != segmentsOf(t, l) {
			t.Errorf("%s: the files %v are left", test.step, left)
		}
		check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &room))
		check(t, l.Apply(t.Context(), batch(n, test.words)))
		expect(t, l, stamp(n), "count", n)
	}
}
