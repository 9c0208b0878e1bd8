// Package symptom sorts crashes by what they say about their cause. Triage sees the symptom, and the vetting of a library's calls weighs it.
package symptom

// Symptom is how a crash shows.
type Symptom uint8

// The symptoms.
const (
	// Other is any of the rest, such as a division by zero or an exhausted stack.
	Other Symptom = iota
	// Refusal is an end that the code has chosen: an assertion, an abort or a trap.
	Refusal
	// Null is an access through a null pointer, and NullCall a call through one.
	Null
	NullCall
	// Wild is the use of any other bad pointer, or of a value that was never set.
	Wild
	// Overread and Overwrite are just outside a block or a frame.
	Overread
	Overwrite
	// Freed is an access to a freed block, or a free of what is no block.
	Freed
)
