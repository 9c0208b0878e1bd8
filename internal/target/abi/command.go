package abi

// A run that has its own command finds it in two records before those of its extra parts. Each has texts
// that end in a NUL: the arguments after the program's name, and variables that add to or replace those of all runs.
const (
	ArgumentsRecord = "arguments"
	VariablesRecord = "variables"
	// MaxCommand is the most that Linux lets a command take.
	MaxCommand = 6 << 20
	// MaxArgument leaves 3 KiB, of the 128 KiB that Linux allows an argument or a variable, for the text around it.
	MaxArgument = 125 << 10
)
