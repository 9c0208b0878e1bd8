package calllist

// These functions are the driver's own. They are for experiments, and no stored list has them.
const (
	// Describe ends the run, with a Description of its argument as the exit status.
	Describe = "$describe"
	// StandIn is for the functions that a plug-in's host should have. Of all calls of those, the one with its first argument's
	// number, counted from 1, returns its second argument. If that is 0, the call ends the list.
	StandIn = "$stand_in"
)

// Description says what a word is.
type Description int

// The descriptions.
const (
	// NotRun is for any word, if the step before Describe was skipped.
	NotRun Description = 100 + iota
	Zero
	One
	Small
	Negative
	// Large is any other word that points nowhere.
	Large
	// Own points to the input, a block of the list's, or the stack.
	Own
	// Constant points to memory that cannot be written.
	Constant
	// Text and Object point to the library's memory. Text starts with some printable letters, or is not aligned.
	Text
	Object
)
