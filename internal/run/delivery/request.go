package delivery

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/target/cgi"
	"spotfuzz/internal/target/input"
)

// asRequest takes the input for an HTTP request, and gives it to a CGI program as a web server does.
func asRequest(p exec.Program, d *Delivery) bool {
	if !p.CGI {
		return false
	}
	if p.InputArg || p.InputPath != "" || p.InputExt != "" || p.Socket != "" || slices.ContainsFunc(Marked(p), holdsMain) {
		d.Err = errors.New("with --cgi the input is a request, which arrives in variables and on stdin, so leave out @@, -f, -e, --input-arg and --port")
	}
	own := map[string]string{}
	for _, setting := range p.Env {
		key, value, _ := strings.Cut(setting, "=")
		own[key] = value
	}
	file := scriptOf(p)
	server := cgi.Server{Name: cmp.Or(own["SCRIPT_NAME"], "/cgi-bin/"+cgi.Escape(filepath.Base(file), "%?#")), File: file}
	d.Form.Kind, d.Stdin, d.Named, d.Early = input.Request, InputFile, true, true
	d.Contents = func(in input.Input) []byte { return cgi.Parse(mainPart(in)).Body }
	d.variables = func(main []byte) []string {
		return slices.DeleteFunc(server.Variables(cgi.Parse(main)), func(setting string) bool {
			_, isOwn := own[setting[:strings.IndexByte(setting, '=')]]
			return isOwn
		})
	}
	d.Check, d.clean = cgi.Check, server.Clean
	for _, s := range server.Samples() {
		d.Samples = append(d.Samples, Sample{s.Name, d.Form.Of(s.Append(nil))})
	}
	d.Shell = func(_, place string) Shell { return Shell{Word: place, About: aboutRequest} }
	return true
}

const aboutRequest = "It is an HTTP request, which the script gives to the program as a web server would: in CGI's variables, with its body on stdin. The command is:"

// scriptOf is the file that a server would run: the last argument that looks like a path, as an interpreter has one, or else the program.
func scriptOf(p exec.Program) string {
	file := p.Path
	for _, arg := range p.Args[min(1, len(p.Args)):] {
		if strings.ContainsAny(arg, "./") && !strings.HasPrefix(arg, "-") && len(namedIn(arg)) == 0 {
			if file = arg; !filepath.IsAbs(file) {
				file = filepath.Join(p.Dir, file)
			}
		}
	}
	if inRoot, ok := strings.CutPrefix(file, p.Sysroot+"/"); ok {
		return "/" + inRoot
	}
	return file
}
