// Package cgi turns an HTTP request into what a web server gives a CGI program, as RFC 3875 says.
//
// Any bytes are read as some request. Where a server would refuse them, they become the nearest
// request that it would pass on, so a program gets only what a client can really send it.
package cgi

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http/httputil"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Apache's limits. Other servers' are about the same.
const (
	maxLine    = 8190
	maxHeaders = 100
	// maxMethod is longer than any registered one.
	maxMethod = 32
)

// Request is one that a server would accept.
type Request struct {
	// Path and Query are as they are sent, with their escapes.
	Method, Path, Query, Protocol string
	// Headers has each name once, and none of those that say how long the body is.
	Headers []Header
	// Body is nil if there is none, which differs from an empty one.
	Body []byte
}

// Header is one field of a request.
type Header struct{ Name, Value string }

// The types of a form's body.
const (
	FormType      = "application/x-www-form-urlencoded"
	MultipartType = "multipart/form-data"
)

// firstLine is looser than HTTP, since people leave the version out.
var firstLine = regexp.MustCompile(`^[A-Z][A-Z_-]*[ \t]+(/|\*|https?://)|^\S+ \S+ HTTP/\d`)

// Check says why a file that a user has given is no request.
func Check(data []byte) error {
	if line, _ := cutLine(skipLead(data)); !firstLine.Match(line) {
		return errors.New("it is not an HTTP request, which starts with a line such as `GET /path?query HTTP/1.1`")
	}
	return nil
}

func skipLead(data []byte) []byte {
	return bytes.TrimLeft(bytes.TrimPrefix(data, []byte("\ufeff")), "\r\n")
}

func cutLine(data []byte) (line, rest []byte) {
	line, rest, _ = bytes.Cut(data, []byte("\n"))
	return bytes.TrimSuffix(line, []byte("\r")), rest
}

// Parse reads any bytes. The Body may share their memory.
func Parse(data []byte) (r Request) {
	data = skipLead(data)
	line, rest := cutLine(data)
	endsInLF := len(data)-len(rest) == len(line)+1
	r.readFirstLine(string(line[:min(len(line), 2*maxLine)]))
	r.Headers = make([]Header, 0, 8)
	for last := -1; len(rest) > 0; {
		if line, rest = cutLine(rest); len(line) == 0 {
			break
		}
		last = r.readHeader(string(line[:min(len(line), maxLine)]), last)
	}
	r.readBody(rest, endsInLF)
	if _, has := r.Header("Host"); !has && r.Protocol != "HTTP/1.0" {
		r.Headers = slices.Insert(r.Headers[:min(len(r.Headers), maxHeaders-1)], 0, Header{"Host", host})
	}
	return r
}

func (r *Request) readFirstLine(line string) {
	const blanks = " \t"
	method, target := line, ""
	if at := strings.IndexAny(line, blanks); at >= 0 {
		method, target = line[:at], line[at:]
	}
	method = strings.Map(func(c rune) rune {
		if isNameByte(c) || c == '_' {
			return c
		}
		return -1
	}, method)
	r.Method, r.Protocol = cmp.Or(method[:min(len(method), maxMethod)], "GET"), "HTTP/1.1"
	// The last word is the version, even if a mutation has damaged it.
	target = strings.Trim(target, blanks)
	if at := strings.LastIndexAny(target, blanks); at >= 0 && (strings.Contains(target[at:], "HTTP") || strings.Contains(target[at:], "/1.")) {
		if strings.HasSuffix(target, "HTTP/1.0") {
			r.Protocol = "HTTP/1.0"
		}
		target = strings.TrimRight(target[:at], blanks)
	}
	for _, scheme := range []string{"http://", "https://"} {
		if after, ok := strings.CutPrefix(target, scheme); ok {
			target = after[strings.IndexAny(after+"/", "/?"):]
		}
	}
	target = Escape(target, "#")
	r.Path, r.Query, _ = strings.Cut(target[:min(len(target), maxLine)], "?")
}

// Servers drop a header with any other byte in its name, an underscore too, since it could pass for another's variable.
func isNameByte(c rune) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '-'
}

// RFC 9110 has a server put a space in place of each of these.
var spaced = strings.NewReplacer("\x00", " ", "\r", " ")

// readHeader returns the header that a next line would continue, or -1.
func (r *Request) readHeader(line string, last int) int {
	name, value, found := strings.Cut(line, ":")
	at, joint := last, " "
	switch {
	case line[0] == ' ' || line[0] == '\t':
		value = line
	case !found || name == "" || len(name) > maxLine/2 || strings.ContainsFunc(name, func(c rune) bool { return !isNameByte(c) }):
		return -1
	default:
		if at, joint = r.index(name), ", "; strings.EqualFold(name, "Cookie") {
			joint = "; "
		}
		if at < 0 && len(r.Headers) < maxHeaders {
			at, r.Headers = len(r.Headers), append(r.Headers, Header{Name: name})
		}
	}
	if at < 0 {
		return -1
	}
	h := &r.Headers[at]
	if value = strings.Trim(spaced.Replace(value), " \t"); h.Value != "" && value != "" {
		value = h.Value + joint + value
	}
	h.Value = cmp.Or(strings.TrimRight(value[:min(len(value), maxLine-len(h.Name)-len(": "))], " \t"), h.Value)
	return at
}

// readBody goes by the bytes that there are, since a server must give a program as many as it announces.
func (r *Request) readBody(body []byte, endsInLF bool) {
	length, announced := r.Remove("Content-Length")
	coding, _ := r.Remove("Transfer-Encoding")
	kind, _ := r.Header("Content-Type")
	size, err := strconv.Atoi(length)
	if strings.EqualFold(coding, "chunked") {
		if whole, err := io.ReadAll(httputil.NewChunkedReader(bytes.NewReader(body))); err == nil {
			r.Body = whole
			return
		}
	}
	// What does not agree with its length may have been through an editor.
	switch bare := bytes.TrimRight(body, "\r\n"); {
	case err == nil && len(bare) <= size && size <= len(body):
		body = body[:size]
	case len(bare) == 0 || strings.HasPrefix(kind, FormType):
		body = bare
	case endsInLF && strings.HasPrefix(kind, "multipart/") && !bytes.Contains(body, []byte("\r")):
		body = bytes.ReplaceAll(body, []byte("\n"), []byte("\r\n"))
	}
	if len(body) > 0 {
		r.Body = body
	} else if announced {
		r.Body = []byte{}
	}
}

func (r *Request) index(name string) int {
	return slices.IndexFunc(r.Headers, func(h Header) bool { return len(h.Name) == len(name) && strings.EqualFold(h.Name, name) })
}

// Header returns one's value.
func (r *Request) Header(name string) (value string, has bool) {
	if at := r.index(name); at >= 0 {
		return r.Headers[at].Value, true
	}
	return "", false
}

// Remove is Header, and takes it out.
func (r *Request) Remove(name string) (value string, had bool) {
	if at := r.index(name); at >= 0 {
		value, had = r.Headers[at].Value, true
		r.Headers = slices.Delete(r.Headers, at, at+1)
	}
	return value, had
}

// Set adds a header, or changes it.
func (r *Request) Set(name, value string) {
	if at := r.index(name); at >= 0 {
		r.Headers[at].Value = value
	} else {
		r.Headers = append(r.Headers, Header{name, value})
	}
}

func (r *Request) target() string {
	if r.Query == "" {
		return r.Path
	}
	return r.Path + "?" + r.Query
}

// Append writes a request as a client sends it.
func (r *Request) Append(dst []byte) []byte {
	dst = fmt.Appendf(dst, "%s %s %s\r\n", r.Method, cmp.Or(Escape(r.target(), "#"), "/"), r.Protocol)
	for _, h := range r.Headers {
		dst = fmt.Appendf(dst, "%s: %s\r\n", h.Name, h.Value)
	}
	if r.Body != nil {
		dst = fmt.Appendf(dst, "Content-Length: %d\r\n", len(r.Body))
	}
	return append(append(dst, "\r\n"...), r.Body...)
}
