package feed

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/target/input"
)

// CGIAdvice is for a program that ActsAsCGI or ReadsBody.
const CGIAdvice = "the program reads CGI's variables; --cgi fuzzes it with whole HTTP requests"

// requests give a program the same variables and the same stdin, with other values.
var requests = [][]byte{
	[]byte("GET /a?b HTTP/1.1\nCookie: c\nContent-Type: d\n\ne=f"),
	[]byte("POST /g/h?i=1&j=%41 HTTP/1.1\nCookie: k=2; l=3\nContent-Type: application/x-www-form-urlencoded\n\ne=f"),
}

// MentionsCGI reports whether one of some files names a variable that nearly all CGI programs ask for.
func MentionsCGI(files ...string) bool {
	return slices.ContainsFunc(files, func(file string) bool {
		image, _ := os.ReadFile(file) // one that cannot be read mentions nothing
		return bytes.Contains(image, []byte("REQUEST_METHOD\x00")) || bytes.Contains(image, []byte("QUERY_STRING\x00"))
	})
}

// makeCGI does as --cgi, and reports whether that flag would go with the others.
func makeCGI(config *exec.Config) bool {
	if delivery.For(config.Program).Form.Kind != input.Stdin || config.HasPoints() {
		return false
	}
	config.Program.CGI = true
	config.Program.Env = slices.DeleteFunc(slices.Clone(config.Program.Env), func(setting string) bool { return strings.HasPrefix(setting, "REQUEST_METHOD=") })
	return true
}

// ReadsBody reports whether a program that has left its stdin alone reads it as a request's body. It may ask only for CONTENT_LENGTH.
func ReadsBody(config exec.Config) bool {
	return makeCGI(&config) && watch(config, requests[1]).reading == reads
}

// ActsAsCGI reports whether a program that is not fuzzed as one takes other edges for other requests.
// It may only name the variables, as a web server does.
func ActsAsCGI(config exec.Config, start Starter) bool {
	if !makeCGI(&config) {
		return false
	}
	var edges [][]uint32
	err := traceEach(config, start, [][]byte{requests[0], requests[0], requests[1]}, func(r exec.Result) bool {
		var taken []uint32
		for _, hit := range r.Hits {
			taken = append(taken, hit.Edge)
		}
		edges = append(edges, taken)
		return true
	})
	return err == nil && slices.Equal(edges[0], edges[1]) && !slices.Equal(edges[0], edges[2])
}
