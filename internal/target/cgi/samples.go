package cgi

import (
	"net/textproto"
	"regexp"
	"slices"
	"strings"
)

// Boundary parts the fields of the multipart bodies that we make.
const Boundary = "----boundary42"

// Sample is an ordinary request.
type Sample struct {
	Name string
	Request
}

// Samples returns a GET, a form and an upload. Each has a query and a cookie, with no word twice, so that
// the solver can tell where a compared one comes from.
func (s Server) Samples() []Sample {
	request := func(method, path, kind string, body []byte) Request {
		r := Request{Method: method, Path: s.Name + path, Query: "page=index&id=17", Protocol: "HTTP/1.1", Body: body}
		r.Headers = []Header{{"Host", host}, {"User-Agent", "Mozilla/5.0"}, {"Cookie", "session=f00dcafe; lang=en"}}
		if body != nil {
			r.Set("Content-Type", kind)
		}
		return r
	}
	upload := "--" + Boundary + "\r\nContent-Disposition: form-data; name=\"title\"\r\n\r\nreport\r\n" +
		"--" + Boundary + "\r\nContent-Disposition: form-data; name=\"file\"; filename=\"notes.txt\"\r\nContent-Type: text/plain\r\n\r\nsome words\r\n" +
		"--" + Boundary + "--\r\n"
	return []Sample{
		{"get", request("GET", "/more/path", "", nil)},
		{"form", request("POST", "", FormType, []byte("user=guest&count=25&text=hello+w%6Frld"))},
		{"upload", request("POST", "", MultipartType+"; boundary="+Boundary, []byte(upload))},
	}
}

var headerVariable = regexp.MustCompile(`^HTTP_[A-Z0-9_]+$`)

// HeadersIn returns the headers whose variables are among some words, such as a program's strings.
func HeadersIn(words [][]byte) (names []string) {
	for _, word := range words {
		if headerVariable.Match(word) {
			names = append(names, textproto.CanonicalMIMEHeaderKey(strings.ReplaceAll(string(word[len("HTTP_"):]), "_", "-")))
		}
	}
	slices.Sort(names)
	return names
}
