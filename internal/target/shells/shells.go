// Package shells tells from a command line whether it starts a shell, and where that finds its commands.
package shells

import (
	"path/filepath"
	"slices"
	"strings"
)

// names are those of the shells that take the POSIX shell's syntax. The last three are BusyBox's.
var names = strings.Fields("sh dash bash ash ksh mksh zsh hush lash msh")

// Shell is how one was started. With neither a Command nor a Script, it reads stdin.
type Shell struct{ Command, Script string }

// Parse takes a command line that starts with argv[0], and reports whether it is a shell's.
func Parse(args []string) (s Shell, isShell bool) {
	if len(args) > 0 && filepath.Base(args[0]) == "busybox" {
		args = args[1:]
	}
	if len(args) == 0 || !slices.Contains(names, strings.TrimPrefix(filepath.Base(args[0]), "-")) { // a login shell has a dash
		return s, false
	}
	var letters string
	for args = args[1:]; len(args) > 0 && strings.IndexAny(args[0], "-+") == 0; {
		option := args[0]
		if args = args[1:]; option == "--" {
			break
		} else if strings.HasPrefix(option, "--") {
			continue
		}
		if letters += option; strings.HasSuffix(option, "o") { // it takes a name
			args = args[min(1, len(args)):]
		}
	}
	switch {
	case len(args) == 0:
	case strings.Contains(letters, "c"):
		s.Command = args[0]
	case !strings.Contains(letters, "s"):
		s.Script = args[0]
	}
	return s, true
}
