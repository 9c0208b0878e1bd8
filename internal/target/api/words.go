package api

import (
	"regexp"
	"slices"
	"strings"
)

// Words are those of a name, in lower case.
type Words []string

var wordPattern = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)

// Split cuts a name at its underscores, digits and capitals: TIFFOpenFile is tiff, open and file.
func Split(name string) (all Words) {
	for _, word := range wordPattern.FindAllString(name, -1) {
		if capitals := len(word) - len(strings.TrimLeft(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")); capitals > 1 && len(word) > capitals+1 {
			all, word = append(all, strings.ToLower(word[:capitals-1])), word[capitals-1:]
		}
		all = append(all, strings.ToLower(word))
	}
	return all
}

// Have reports whether any of the words is in a list, which has spaces between its own.
func (w Words) Have(list string) bool {
	for word := range strings.SplitSeq(list, " ") {
		if slices.Contains(w, word) {
			return true
		}
	}
	return false
}
