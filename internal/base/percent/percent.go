// Package percent writes percent-encoding for any set of bytes, where net/url has only two fixed sets.
package percent

// Encode escapes all bytes but those that are kept.
func Encode(text string, kept func(byte) bool) string {
	const digits = "0123456789ABCDEF"
	var escaped []byte
	done := 0
	for i := range len(text) {
		if c := text[i]; !kept(c) {
			escaped, done = append(append(escaped, text[done:i]...), '%', digits[c>>4], digits[c&15]), i+1
		}
	}
	if done == 0 {
		return text
	}
	return string(append(escaped, text[done:]...))
}
