package delivery

import (
	"spotfuzz/exec"
	"spotfuzz/internal/target/input"
)

// asFile puts the input in a file, at the path that replaces "@@" or at a fixed one.
func asFile(_ exec.Program, d *Delivery) bool {
	d.Form.Kind = input.File
	d.Unread = Complaint{"never opens the input file", "Check its options; if it reads stdin, leave out @@ and -f, and if it wants a file name ending, give -e"}
	return true
}
