package sandbox

import "strings"

// Gaps says in one line what the sandbox cannot do on this machine, or is empty.
func Gaps(level Level) string { return gaps(landlockVersion(), level) }

func gaps(version int, level Level) string {
	var can, cannot []string
	switch {
	case version < landlockFiles:
		can = append(can, "write to any of your files (needs Landlock, Linux 5.13)")
	case version < landlockTruncate:
		can = append(can, "truncate your files (needs Linux 6.2)")
	}
	switch {
	case level >= OwnNetwork:
	case version < landlockTCP:
		can = append(can, "reach the network (needs user namespaces)")
	case version < landlockUDP:
		can = append(can, "reach the network other than by TCP (needs user namespaces)")
	default:
		can = append(can, "reach the network other than by TCP and UDP (needs user namespaces)")
	}
	if version < landlockScopes {
		can = append(can, "signal your other processes (needs Linux 6.12)")
	}
	if version < landlockUnix {
		can = append(can, "connect to your Unix sockets (needs Landlock's version 9)")
	}
	if version == landlockFiles {
		cannot = append(cannot, "move a file to another folder (needs Linux 5.19)")
	}
	if level < OwnMounts && version >= landlockFiles {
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
		return ""
	}
	return "the sandbox is incomplete here: " + strings.Join(clauses, "; ")
}
