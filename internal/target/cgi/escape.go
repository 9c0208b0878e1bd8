package cgi

import (
	"encoding/hex"
	"strings"
)

// Reserved has the bytes that a form's name or value must escape.
const Reserved = "%&=+;#"

// Escape percent-encodes spaces, control bytes and those in also. Servers pass bytes above ASCII on as they are.
func Escape(text, also string) string {
	const digits = "0123456789ABCDEF"
	var escaped []byte
	done := 0
	for i := range len(text) {
		if c := text[i]; c <= ' ' || c == 0x7f || c < 'A' && strings.IndexByte(also, c) >= 0 {
			escaped, done = append(append(escaped, text[done:i]...), '%', digits[c>>4], digits[c&15]), i+1
		}
	}
	if done == 0 {
		return text
	}
	return string(append(escaped, text[done:]...))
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
