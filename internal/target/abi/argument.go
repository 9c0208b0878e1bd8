package abi

// A process that serves many inputs as an argument is started with room in
// place of the "@@": ArgumentMark, the path of the input, a newline, and then
// ArgumentPad up to MaxArgument bytes. Each run puts its input there, up to a
// NUL, and closes up the rest of the argument behind it.
const (
	ArgumentMark = "\x01spotfuzz-input:"
	ArgumentPad  = 0x2e // a dot
	// MaxArgument leaves 3 KiB, of the 128 KiB that Linux allows an argument, for the text around it.
	MaxArgument = 125 << 10
)
