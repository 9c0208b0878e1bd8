package prepare

import (
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/store/workspace"
)

// setEnding does what -e would, if there is an ending and the input's file has none.
func setEnding(w *workspace.Workspace, user *User, ending string) {
	if ending != "" && delivery.For(w.Program).LacksEnding() {
		w.Ending, w.Program.InputExt = ending, ending
		user.Note("the program goes by the file's name, so -e %s is set", safetext.Shell(ending))
	}
}

// recallEnding keeps the ending that was found when the command line is typed again, since the queue needs it.
func recallEnding(w *workspace.Workspace) {
	if w.Ending != "" && delivery.For(w.Program).LacksEnding() {
		w.Program.InputExt = w.Ending
	}
}
