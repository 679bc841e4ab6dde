package text

import "bytes"

// Line returns where the line that starts at data[at] ends, and where the next
// one starts. A line ends at LF, CRLF, a lone CR or the end of data.
func Line(data []byte, at int) (end, next int) {
	// Searching a window at a time keeps a file with no LF in it linear.
	const window = 256
	for ; at < len(data); at += window {
		part := data[at:min(at+window, len(data))]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			if end = at + cr; end+1 < len(data) && data[end+1] == '\n' {
				return end, end + 2
			}
			return end, end + 1
		}
		if lf >= 0 {
			return at + lf, at + lf + 1
		}
	}
	return len(data), len(data)
}

// LineNumber returns the number, from 1, of the line that holds data[offset].
func LineNumber(data []byte, offset int) int {
	number := 1
	for at := 0; at < min(offset, len(data)); number++ {
		end, next := Line(data, at)
		if next > offset || end == next {
			break
		}
		at = next
	}
	return number
}
