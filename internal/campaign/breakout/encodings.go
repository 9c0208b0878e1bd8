package breakout

import (
	"bytes"
	"slices"
	"strings"

	"spotfuzz/internal/base/percent"
)

func isAlphanumeric(b byte) bool { return b-'0' < 10 || b|0x20-'a' < 26 }
func isUnreserved(b byte) bool   { return isAlphanumeric(b) || strings.IndexByte("-._~", b) >= 0 }

var inJSON = strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", `\n`)

// spellings lists the different ways in which the view may need a payload written. Its shape has the encodings that cover a whole span.
func (a *attempt) spellings(payload string) []string {
	all := []string{payload}
	if a.isInText() {
		all = append(all, percent.Encode(payload, isUnreserved))
		if escaped := inJSON.Replace(payload); escaped != payload && bytes.IndexByte(a.data[:a.From], '"') >= 0 {
			all = append(all, escaped)
		}
	}
	return slices.Compact(all)
}

// isInText reports whether the bytes around the span are those of a text.
func (a *attempt) isInText() bool {
	const around = 2
	return !slices.ContainsFunc(a.data[max(a.From-around, 0):min(a.To+around, len(a.data))], func(b byte) bool { return b < '\t' })
}
