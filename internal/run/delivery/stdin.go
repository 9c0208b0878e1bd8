package delivery

import (
	"spotfuzz/exec"
	"spotfuzz/internal/target/input"
)

// onStdin is for a program whose command line names no place for the main part.
func onStdin(p exec.Program, d *Delivery) bool {
	if d.Named && !marksStdin(p) {
		return false
	}
	d.Form.Kind, d.Stdin = input.Stdin, InputFile
	d.Unread = Complaint{"never reads stdin", "If it takes a file, put @@ where the file's path goes, or give the fixed path with -f; if it is a server or a client, --port names its socket"}
	return true
}
