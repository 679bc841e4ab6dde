package embedding

import (
	"cmp"
	"strings"
	"unicode/utf8"
)

// split cuts valid UTF-8 into parts of at most limit bytes, between words where
// it can. No part is empty, since OpenAI refuses that.
func split(text string, limit int) []string {
	var parts []string
	for len(text) > limit {
		cut := strings.LastIndexAny(text[:limit], " \t\n") + 1
		if cut < limit/2 {
			for cut = limit; !utf8.RuneStart(text[cut]); {
				cut--
			}
		}
		parts, text = append(parts, text[:cut]), text[cut:]
	}
	return append(parts, cmp.Or(text, " "))
}

// mean averages the first vectors, one for each part, by the parts' lengths.
func mean(parts []string, vectors [][]float32) []float32 {
	total := 0
	for _, part := range parts {
		total += len(part)
	}
	sum := make([]float32, len(vectors[0]))
	for i, part := range parts {
		weight := float32(len(part)) / float32(total)
		for d, x := range vectors[i] {
			sum[d] += weight * x
		}
	}
	return sum
}
