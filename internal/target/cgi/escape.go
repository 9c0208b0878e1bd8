package cgi

import (
	"encoding/hex"
	"strings"

	"spotfuzz/internal/base/percent"
)

// Reserved has the bytes that a form's name or value must escape.
const Reserved = "%&=+;#"

// Escape percent-encodes spaces, control bytes and those in also. Servers pass bytes above ASCII on as they are.
func Escape(text, also string) string {
	return percent.Encode(text, func(c byte) bool { return c > ' ' && c != 0x7f && (c >= 'A' || strings.IndexByte(also, c) < 0) })
}

// Unescape decodes each well-formed escape, and in a form each "+". It also returns
// where in text each decoded byte starts, and then the text's length.
func Unescape(text []byte, isForm bool) (plain []byte, starts []int) {
	plain, starts = make([]byte, 0, len(text)), make([]int, 0, len(text)+1)
	for at := 0; at < len(text); at++ {
		c := [1]byte{text[at]}
		starts = append(starts, at)
		if c[0] == '+' && isForm {
			c[0] = ' '
		} else if c[0] == '%' && at+2 < len(text) {
			if _, err := hex.Decode(c[:], text[at+1:at+3]); err == nil {
				at += 2
			}
		}
		plain = append(plain, c[0])
	}
	return plain, append(starts, len(text))
}
