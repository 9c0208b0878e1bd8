package ports

import (
	"os"
	"strconv"
	"strings"
)

// displayPort is where X11's libraries look for the server in DISPLAY, once its Unix socket has failed. It is 0 with no DISPLAY.
func displayPort(env []string) (port uint16) {
	const first = 6000
	for _, setting := range env {
		key, value, given := strings.Cut(setting, "=")
		if !given {
			value = os.Getenv(key)
		}
		number, _, _ := strings.Cut(value[strings.LastIndexByte(value, ':')+1:], ".") // of HOST:NUMBER.SCREEN
		if n, err := strconv.ParseUint(number, 10, 15); key == "DISPLAY" && err == nil {
			port = first + uint16(n)
		}
	}
	return port
}
