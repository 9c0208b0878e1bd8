package messages

import (
	"slices"
	"strings"
)

// SyslogPath is where libc sends a program's log.
const SyslogPath = "/dev/log"

// services are parts of the paths at which libc and other common libraries look for the system's daemons.
var services = []string{"/nscd/", SyslogPath, "/systemd/", "/dbus/", "/sss/", "/setrans/", "/avahi-daemon/", "/.X11-unix/", "/wayland-", "/pulse/native", "/winbindd/", "/nslcd/"}

// DNSPort is that of name servers.
const DNSPort = 53

// IsIncidental reports whether a socket is one that any program may try, such as DNS or syslog.
func (s Socket) IsIncidental() bool {
	const syslog = 514
	return s.IP.Port() == DNSPort || s.IP.Port() == syslog || s.Path == "" && s.IP.Port() == 0 ||
		slices.ContainsFunc(services, func(part string) bool { return strings.Contains(s.Path, part) })
}
