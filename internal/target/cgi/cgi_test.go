package cgi

import (
	"bufio"
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var server = Server{Name: "/cgi-bin/app", File: "/srv/app"}

// given is what a program gets, with its stdin as one more variable.
func given(data string) map[string]string {
	r := Parse([]byte(data))
	all := map[string]string{"stdin": string(r.Body)}
	for _, setting := range server.Variables(r) {
		key, value, _ := strings.Cut(setting, "=")
		all[key] = value
	}
	return all
}

func TestWhatAProgramGets(t *testing.T) {
	const unset, form = "(unset)", "Content-Type: " + FormType
	for data, want := range map[string][]string{
		"GET /cgi-bin/app/a%20b/../c%0A/?x=%41&y HTTP/1.0\r\n\r\n": {
			"PATH_INFO", "/c\n/", "QUERY_STRING", "x=%41&y", "REQUEST_URI", "/cgi-bin/app/c%0A/?x=%41&y", "SERVER_PROTOCOL", "HTTP/1.0",
			"SCRIPT_NAME", "/cgi-bin/app", "SCRIPT_FILENAME", "/srv/app", "CONTENT_LENGTH", unset, "HTTP_HOST", unset,
		},
		"\ufeffGET http://router/admin/login.cgi?a HTTP/2\nCookie: a=1\ncookie:b=2 \nAccept: x\n y\nAccept: z": {
			"PATH_INFO", unset, "QUERY_STRING", "a", "HTTP_COOKIE", "a=1; b=2", "HTTP_ACCEPT", "x y, z", "HTTP_HOST", "localhost",
		},
		"GET /../../etc%00/x?a b\x00#\n\n\n": {"PATH_INFO", "/etc/x", "QUERY_STRING", "a%20b%00%23", "CONTENT_LENGTH", unset},
		"GET / HTTP/1.1\nX_A: 1\nX=B: 2\nProxy: p\nX-C: a\x00b\rc\n": {
			"HTTP_X_A", unset, "HTTP_X", unset, "HTTP_PROXY", unset, "HTTP_X_C", "a b c", "PATH_INFO", unset,
		},
		"POST /\n" + form + "\nContent-Length: 99\n\na=1\n":                      {"stdin", "a=1", "CONTENT_LENGTH", "3", "CONTENT_TYPE", FormType, "HTTP_CONTENT_LENGTH", unset},
		"POST /\r\nContent-Length: -1\r\n\r\nab\x00c\n":                          {"stdin", "ab\x00c\n", "CONTENT_LENGTH", "5"},
		"POST /\nContent-Length: 2\n\n{}\n":                                      {"stdin", "{}"},
		"POST /\nContent-Length: 0":                                              {"CONTENT_LENGTH", "0"},
		"POST /\nContent-Type: multipart/form-data\n\n--b\n\nx\n":                {"stdin", "--b\r\n\r\nx\r\n"},
		"POST /\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n": {"stdin", "abc", "HTTP_TRANSFER_ENCODING", unset},
		"": {"REQUEST_METHOD", "GET", "QUERY_STRING", "", "REQUEST_URI", "/cgi-bin/app"},
	} {
		got := given(data)
		for pair := range slices.Chunk(want, 2) {
			if value, has := got[pair[0]]; has == (pair[1] == unset) || has && value != pair[1] {
				t.Errorf("%q: %s is %q (%t), want %q", data, pair[0], value, has, pair[1])
			}
		}
		if err := Check([]byte(data)); (err != nil) != (data == "") {
			t.Errorf("%q: %v", data, err)
		}
	}
	for _, data := range []string{"a=1&b=2", "{\"a\": 1}", "HTTP/1.1 200 OK\r\n", "\x89PNG\r\n"} {
		if Check([]byte(data)) == nil {
			t.Errorf("%q passes for a request", data)
		}
	}
}

// Whatever a mutant gives a program, a well-formed request gives it too.
func TestAnyBytesAreARequest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"\r\n", "\n", " ", "\x00", "%", "%2e%2e/", "/", "?", ":", "\xff", "\t", "#", " HTTP/1.0", "Cookie:", strings.Repeat("% ", maxLine/3)}
	for range 3000 {
		data := server.Samples()[random.IntN(3)].Append(nil)
		for range 1 + random.IntN(6) {
			at := random.IntN(1 + random.IntN(len(data)+1))
			data = slices.Concat(data[:at], []byte(pieces[random.IntN(len(pieces))]), data[min(at+random.IntN(8), len(data)):])
		}
		got, clean := given(string(data)), server.Clean(data)
		again := given(string(clean))
		for key, value := range got {
			if again[key] != value || len(again) != len(got) {
				t.Fatalf("%.300q: %s is %.300q, and %.300q once it is clean", data, key, value, again[key])
			}
			if key != "stdin" && (strings.Contains(value, "\x00") || len(value) > maxLine || !strings.HasPrefix(key, "PATH_") && strings.ContainsAny(value, "\r\n")) {
				t.Fatalf("%.300q: %s is %.300q", data, key, value)
			}
		}
		// Go's server also refuses a bad escape in the path, which Clean leaves none of.
		sent, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(clean)))
		if err != nil {
			t.Fatalf("%.300q: %v", clean, err)
		}
		body, err := io.ReadAll(sent.Body)
		if err != nil || string(body) != got["stdin"] || sent.URL.RawQuery != got["QUERY_STRING"] || len(body) > 0 && got["CONTENT_LENGTH"] != strconv.Itoa(len(body)) {
			t.Fatalf("%.300q: a server reads %+v, %v", clean, sent, err)
		}
	}
}
