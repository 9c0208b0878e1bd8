package abi

// The names of the markers. They are short since programs cut what they pass on, and saved inputs have them, so they never change.
const (
	// MarkerStem starts each.
	MarkerStem = "sfz"
	// MarkerCommand does nothing. MarkerFile exists, and MarkerNew does not. Those two may have any ending, since a program may add or demand one.
	MarkerCommand = MarkerStem + "x"
	MarkerFile    = MarkerStem + "r"
	MarkerNew     = MarkerStem + "w"
	// MarkerBox is a folder in which any name is a MarkerFile.
	MarkerBox = MarkerStem + "d"
	// MarkerText is what MarkerFile holds.
	MarkerText = "This is the marker file of spotfuzz.\n"
)

// The folders of the marker files, from the root. The second serves a program whose own folder is the first.
const MarkerFolder, OtherMarkerFolder = "tmp", "var/tmp"

// The folders of the marker command. Any search path has one of them.
const CommandFolder, OtherCommandFolder = "bin", "usr/bin"

// Touch is what a run has done to a marker.
type Touch uint32

// The touches. Looking at a marker or opening it is none, since a careful program does that before it refuses.
const (
	MarkerUntouched Touch = iota
	MarkerRan
	MarkerRead
	MarkerWritten // or made, or removed
)

// SinkKind says what a text was given to the kernel as.
type SinkKind uint8

// The kinds of sink. A program or a script is followed by its arguments.
const (
	SinkPath SinkKind = iota + 1
	SinkProgram
	SinkScript
	SinkArgument
)

// Sinks lists the paths that a run has used and the commands that it has executed.
type Sinks struct {
	// Wanted, if not 0, has runs add to the list, and find the markers. A touch ends the run.
	Wanted  uint32
	Touched Touch
	Size    uint64
	// Text has a SinkKind, a text and a NUL for each. A shell under QEMU takes a page or two.
	Text [64*PageSize - 16]uint8
}
