package canon

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/cambium-retrieve/retrieve/internal/parallel"
)

// WriteWith writes the canonical form that v would have if its one member of
// this name, an empty list, held items. It encodes them on every core, a few
// thousand at a time, so that a large document costs little memory.
func WriteWith[T any](w io.Writer, v any, name string, items []T) (written int64, err error) {
	const perTask, perRound = 128, 32
	write := func(data []byte) {
		if err == nil {
			var n int
			n, err = w.Write(data)
			written += int64(n)
		}
	}
	frame, err := Marshal(v)
	if err != nil {
		return 0, err
	}
	// No string can hold this, since the quotes in one are escaped.
	opening := `"` + name + `":[`
	split := bytes.Index(frame, []byte(opening+"]")) + len(opening)
	write(frame[:split])
	first := true
	for round := range slices.Chunk(slices.Collect(slices.Chunk(items, perTask)), perRound) {
		lists := make([][]byte, len(round))
		if err == nil {
			err = parallel.Try(context.Background(), len(round), func(i int) (err error) {
				lists[i], err = Marshal(round[i])
				return err
			})
		}
		if err != nil {
			return written, err
		}
		for _, list := range lists {
			if list[0] = ','; first {
				list, first = list[1:], false
			}
			write(list[:len(list)-1])
		}
	}
	write(frame[split:])
	return written, err
}
