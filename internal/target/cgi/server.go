package cgi

import (
	"path"
	"strconv"
	"strings"
)

const (
	host         = "localhost"
	documentRoot = "/var/www"
	// maxExtra leaves room in the line for the script's name and a query.
	maxExtra = maxLine - 1<<10
	inPath   = "%?#" // are escaped there
)

// Server is a web server that has one script. No client can change its name.
type Server struct {
	// Name is the script's path in a URL, and File where it is.
	Name, File string
}

// fixed has the variables that are the same for all requests. php-cgi runs only with REDIRECT_STATUS.
var fixed = []string{
	"GATEWAY_INTERFACE=CGI/1.1", "SERVER_SOFTWARE=httpd", "SERVER_NAME=" + host, "SERVER_ADDR=127.0.0.1", "SERVER_PORT=80",
	"REMOTE_ADDR=127.0.0.1", "REMOTE_HOST=127.0.0.1", "REMOTE_PORT=49152", "DOCUMENT_ROOT=" + documentRoot, "REDIRECT_STATUS=200",
}

// extraPath is the part of a path after the script's name, decoded and with its dots resolved. A request that was
// saved elsewhere may name another script, and one that names none is all extra.
func (s Server) extraPath(sent string) string {
	sent = "/" + strings.TrimPrefix(sent, "/")
	if rest, ok := strings.CutPrefix(sent, s.Name); ok && (rest == "" || rest[0] == '/') {
		sent = rest
	} else if sent == "/" {
		return ""
	} else {
		words := strings.Split(sent, "/")
		for i := 1; i < len(words); i++ {
			if words[i] == path.Base(s.Name) || words[i-1] == "cgi-bin" || strings.HasSuffix(words[i], ".cgi") {
				sent = sent[len(strings.Join(words[:i+1], "/")):]
				break
			}
		}
	}
	if sent == "" {
		return ""
	}
	decoded, _ := Unescape([]byte(sent), false)
	plain := strings.ReplaceAll(string(decoded), "\x00", "")
	for len(Escape(plain, inPath)) > maxExtra {
		plain = plain[:len(plain)*7/8]
	}
	clean := path.Clean(plain)
	if clean != "/" && strings.HasSuffix(plain, "/") {
		clean += "/"
	}
	return clean
}

// aim makes a request one for the script, and returns its extra path.
func (s Server) aim(r *Request) string {
	extra := s.extraPath(r.Path)
	r.Path = s.Name + Escape(extra, inPath)
	r.Query = r.Query[:min(len(r.Query), max(maxLine-len(r.Path)-len("?"), 0))]
	return extra
}

// Clean returns the request that some bytes stand for, as a client would send it.
func (s Server) Clean(data []byte) []byte {
	r := Parse(data)
	s.aim(&r)
	return r.Append(nil)
}

// Variables returns a request's, as KEY=VALUE.
func (s Server) Variables(r Request) []string {
	extra := s.aim(&r)
	env := append(make([]string, 0, 2*len(fixed)+len(r.Headers)), fixed...)
	env = append(env, "SCRIPT_NAME="+s.Name, "SCRIPT_FILENAME="+s.File,
		"SERVER_PROTOCOL="+r.Protocol, "REQUEST_METHOD="+r.Method, "REQUEST_URI="+r.target(), "QUERY_STRING="+r.Query)
	if extra != "" {
		env = append(env, "PATH_INFO="+extra, "PATH_TRANSLATED="+documentRoot+extra)
	}
	if r.Body != nil {
		env = append(env, "CONTENT_LENGTH="+strconv.Itoa(len(r.Body)))
	}
	for _, h := range r.Headers {
		switch key := strings.ReplaceAll(strings.ToUpper(h.Name), "-", "_"); key {
		case "PROXY": // programs would take it for their own proxy
		case "CONTENT_TYPE":
			env = append(env, key+"="+h.Value)
		default:
			env = append(env, "HTTP_"+key+"="+h.Value)
		}
	}
	return env
}
