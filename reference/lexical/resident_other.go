//go:build !unix

package lexical

func letGo([]byte) {}
