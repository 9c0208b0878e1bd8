package sandbox

import (
	"errors"
	"strings"
)

// Gaps says in one line what the sandbox cannot do on this machine, or is empty.
// It fails if the user's files would be open to the program.
func Gaps(level Level) (string, error) { return gaps(landlockVersion(), level) }

var errUncontained = errors.New("the program cannot be contained on this machine, which has neither Landlock (Linux 5.13) nor user namespaces with overlays (Linux 5.12); " +
	"allow one of them, or give --no-sandbox to let it write to any of your files")

func gaps(version int, level Level) (string, error) {
	if version < landlockFiles && level < OwnMounts {
		return "", errUncontained
	}
	var can, cannot []string
	if version < landlockFiles {
		can = append(can, "write to devices (needs Landlock, Linux 5.13)")
	}
	if version < landlockTruncate && level < OwnMounts {
		can = append(can, "truncate a file as it opens it for reading (needs Linux 6.2)")
	}
	if version < landlockScopes {
		can = append(can, "signal your other processes (needs Linux 6.12)")
	}
	if version < landlockUnix && level >= OwnNetwork {
		can = append(can, "connect to your Unix sockets (needs Landlock's version 9)")
	}
	if version == landlockFiles {
		cannot = append(cannot, "move a file to another folder (needs Linux 5.19)")
	}
	if level < OwnMounts {
		cannot = append(cannot, "write outside TMPDIR and --allow-write, so a crash that depends on that is not confirmed (needs user namespaces and Linux 5.12)")
	}
	var clauses []string
	if can != nil {
		clauses = append(clauses, "the program can still "+strings.Join(can, ", and "))
	}
	if cannot != nil {
		clauses = append(clauses, "the original program cannot "+strings.Join(cannot, ", or "))
	}
	if clauses == nil {
		return "", nil
	}
	return "the sandbox is incomplete here: " + strings.Join(clauses, "; "), nil
}
