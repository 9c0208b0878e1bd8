package calls

import (
	"slices"

	"spotfuzz/internal/target/api"
)

// notNouns are the words of a name that tell what a function does, or from what, and not what it gives.
const notNouns = "new create alloc init make build open parse load loads read decode unpack get find lookup to from with by at as ex " +
	"mem memory buffer bytes data string str text file path fd length opts"

// noun is the word that is likeliest to say what a function returns, for the name of a variable. It may be empty.
func (f *function) noun() string {
	for _, word := range slices.Backward(f.words) {
		if len(word) > 1 && !(api.Words{word}).Have(notNouns) {
			return word
		}
	}
	return ""
}
