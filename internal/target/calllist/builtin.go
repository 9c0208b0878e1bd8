package calllist

// These functions are the list's own, for the sizes and loops that a decoder needs. They take words with no sign.
const (
	// Sum adds two.
	Sum = "$sum"
	// Product multiplies two. One that is too large for a word is the largest word, for which new() is skipped.
	Product = "$product"
	// Less is 1 if the first is below the second, and else 0.
	Less = "$less"
	// Array points to as many copies of the second as the first says, such as an image's rows. It is 0 for more than MaxRounds.
	Array = "$array"
)

// IsBuiltIn reports whether a function is one of those.
func IsBuiltIn(function string) bool {
	return function == Sum || function == Product || function == Less || function == Array
}
