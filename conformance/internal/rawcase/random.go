package rawcase

import (
	"math/rand/v2"
	"slices"

	"github.com/cambium-retrieve/retrieve/conformance/internal/oracle"
)

// history returns the random steps of a seed. It draws on few chunks and labels,
// so that the same visible chunks recur with other hidden ones around them.
func history(seed uint64) []step {
	r := rand.New(rand.NewPCG(seed, 0))
	words, labels := oracle.Nouns[:4], []string{red, blue, "green"}
	pool := []string{"a/otter", "a/violin otter", "b/otter", "b/glacier", "c/violin violin saffron", "c/saffron", "d/glacier otter violin"}
	some := func(from []string, most int) []string {
		from = slices.Clone(from)
		r.Shuffle(len(from), func(i, j int) { from[i], from[j] = from[j], from[i] })
		return from[:r.IntN(most+1)]
	}

	steps := []step{apply(putAll(pool[:3], red), putAll(pool[3:], blue)), search("otter", red), apply(del(pool[6])), search("otter", red)}
	for len(steps) < 30 {
		var next step
		switch n := r.IntN(40); {
		case n < 18:
			next = apply(del(some(pool, 2)...), putAll(some(pool, 2), some(labels, 2)...))
		case n < 30:
			next = top(1+r.IntN(5), words[r.IntN(len(words))], some(labels, 3)...)
		case n < 33:
			next = list(some([]string{"a", "b", "c", "d"}, 3)...)
		case n < 35:
			next = repeat
		case n < 37:
			next = replay
		case n < 39:
			next = reopen
		default:
			next = apply(rebuild, putAll(some(pool, 5), red))
		}
		steps = append(steps, next)
	}
	return steps
}
