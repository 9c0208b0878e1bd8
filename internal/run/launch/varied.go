package launch

import (
	"fmt"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/sandbox"
	"spotfuzz/internal/target/input"
)

// Incomplete says why a program's sandbox lacks an overlay or a network namespace. It is empty if that has both.
func Incomplete(p exec.Program) (cause string) {
	switch {
	case p.NoSandbox:
		return "--no-sandbox turns that off; leave it out"
	case len(p.AllowWrite) > 0:
		return "--allow-write makes writes below " + p.AllowWrite[0] + " real; leave it out, since writes in the working folder succeed without it"
	case machine().Level < sandbox.OwnMounts:
		return "this machine allows no mount namespaces with overlays (Linux 5.12); allow user namespaces, or in a container give --cap-add SYS_ADMIN"
	}
	return ""
}

// CheckVaried fails if a program's options or variables are varied, or it is a library's driver, and its sandbox is not complete.
func CheckVaried(p exec.Program) error {
	cause := Incomplete(p)
	if cause == "" || !delivery.For(p).Form.TakesCommands() {
		return nil
	}
	if p.Library != "" {
		return fmt.Errorf("a library's functions may delete files, run commands or connect, so they are called only in a complete sandbox, with an overlay "+
			"and a network namespace. But %s. --function needs none", cause)
	}
	return fmt.Errorf("with --vary %s or %s, the program may overwrite files, run commands or connect, so it runs only in a complete sandbox, with an overlay "+
		"and a network namespace. But %s. A workspace keeps each --vary that it was given", delivery.VaryWord(input.Option), delivery.VaryWord(input.Variable), cause)
}
