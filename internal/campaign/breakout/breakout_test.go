package breakout

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	osexec "os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// program stands for a run with the markers.
type program func(data []byte) exec.Used

// attack tries each place of a one-part input that is no guess, and returns the highest outcome.
func attack(t *testing.T, kind input.Kind, seed string, run program) (best Outcome, found string) {
	t.Helper()
	form := input.Form{Kind: kind}
	s := &Subject{
		Form: form, Input: form.Of([]byte(seed)), IsBinary: strings.Contains(seed, "\x00"), Views: []View{{View: new(shape.Tools).Open([]byte(seed), nil)}},
		Run: func(in input.Input) (exec.Used, error) { return run(in.Parts[0].Data), nil },
	}
	for _, p := range s.Find(run([]byte(seed)), exec.Command{}) {
		if p.IsGuess {
			continue
		}
		outcome, in, err := s.Try(p, false)
		if err != nil {
			t.Fatal(err)
		}
		if best = max(best, outcome); outcome == BrokeOut {
			return outcome, string(in.Parts[0].Data)
		}
	}
	return best, ""
}

// realShell runs commands with a search path that has the marker alone.
func realShell(t *testing.T) func(command string) exec.Used {
	dir := t.TempDir()
	ran := filepath.Join(dir, "ran")
	if err := os.WriteFile(filepath.Join(dir, abi.MarkerCommand), []byte("#!/bin/sh\n: >ran\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	return func(command string) exec.Used {
		used := exec.Used{Commands: []exec.Command{{Path: "/bin/sh", Args: []string{"sh", "-c", command}}}}
		shell := osexec.Command("/bin/sh", "-c", command+"\nwait")
		shell.Dir, shell.Env = dir, []string{"PATH=" + dir}
		_ = shell.Run() // many are not well formed
		if os.Remove(ran) == nil {
			used.Touched = abi.MarkerRan
		}
		return used
	}
}

func without(bad string) func(string) string {
	return func(text string) string {
		return strings.Map(func(r rune) rune {
			if strings.ContainsRune(bad, r) {
				return -1
			}
			return r
		}, text)
	}
}

func TestCommands(t *testing.T) {
	shell, same := realShell(t), without("")
	for _, c := range []struct {
		name, format string
		filter       func(string) string
		want         Outcome
	}{
		{"bare", ": -c1 %s", same, BrokeOut},
		{"single quotes", ": '%s' x", same, BrokeOut},
		{"double quotes", `: "%s" x`, same, BrokeOut},
		{"inside a name", ": /logs/%s.txt", same, BrokeOut},
		{"no space, slash or substitution", `: "%s"`, without(" /$`"), BrokeOut},
		{"only a newline is left", ": '%s'", without("$`;|&"), BrokeOut},
		{"quotes escaped by backslashes", ": '%s'", strings.NewReplacer("'", `\'`).Replace, BrokeOut},
		{"six bytes", ": %.6s x", same, BrokeOut},
		{"a checked start", ": %s", func(s string) string { return strings.Repeat(s, strings.Count(s, "gw.lan")) }, BrokeOut},
		{"quoted rightly", ": '%s'", strings.NewReplacer("'", `'\''`).Replace, Held},
		{"escaped rightly", `: "%s"`, strings.NewReplacer(`"`, `\"`, `\`, `\\`, "$", `\$`, "`", "\\`").Replace, Held},
		{"the whole command", "cd . && %s", same, Meant},
	} {
		got, found := attack(t, input.Message, "a=1&host=gw.lan", func(data []byte) exec.Used {
			form, _ := url.ParseQuery(string(data))
			return shell(fmt.Sprintf(c.format, c.filter(form.Get("host"))))
		})
		if got != c.want {
			t.Errorf("%s: outcome %d with %q, want %d", c.name, got, found, c.want)
		}
	}
}

func TestJSONIsEscaped(t *testing.T) {
	shell := realShell(t)
	got, _ := attack(t, input.File, `{"host": "gw.lan"}`, func(data []byte) exec.Used {
		var fields struct{ Host string }
		_ = json.Unmarshal(data, &fields) // the host is then empty
		return shell(`: "` + without("$`")(fields.Host) + `"`)
	})
	if got != BrokeOut {
		t.Errorf("outcome %d", got)
	}
}

func TestAFileMayBeAScript(t *testing.T) {
	shell := realShell(t)
	for format, want := range map[string]Outcome{"%s": Meant, ": %s": BrokeOut} {
		if got, _ := attack(t, input.File, "true; true", func(data []byte) exec.Used { return shell(fmt.Sprintf(format, data)) }); got != want {
			t.Errorf("%q: outcome %d, want %d", format, got, want)
		}
	}
}

func TestOnlyTheMarkerIsLeftToRun(t *testing.T) {
	shell := realShell(t)
	_, found := attack(t, input.Message, "host=gateway.lan,note=a$(b)`c`", func(data []byte) exec.Used {
		host, note, _ := strings.Cut(strings.TrimPrefix(string(data), "host="), ",note=")
		return shell(fmt.Sprintf(`: %s "%s"`, host, note))
	})
	if rest := strings.Replace(found, "$("+abi.MarkerCommand+")", "", 1); rest == found || strings.ContainsAny(rest, active) {
		t.Errorf("the input is %q", found)
	}
}

// opens is the run of a program that works in /srv/app, and reads or makes a file.
func opens(name string, how abi.Touch) exec.Used {
	used, marker := exec.Used{Paths: []string{name}}, map[abi.Touch]string{abi.MarkerRead: abi.MarkerFile, abi.MarkerWritten: abi.MarkerNew}[how]
	if !path.IsAbs(name) {
		name = "/srv/app/" + name
	}
	if name = strings.TrimPrefix(path.Clean(name), "/var"); strings.HasPrefix(name, "/tmp/"+marker) || path.Dir(name) == "/tmp/"+abi.MarkerBox {
		used.Touched = how
	}
	return used
}

func TestPaths(t *testing.T) {
	unescaped := func(s string) string {
		plain, _ := url.PathUnescape(s)
		return plain
	}
	for _, c := range []struct {
		name string
		path func(target string) string
		want Outcome
	}{
		{"joined", func(s string) string { return "www" + s }, BrokeOut},
		{"its first slash dropped", func(s string) string { return strings.TrimPrefix(s, "/") }, BrokeOut},
		{"stripped once", func(s string) string { return "www" + strings.ReplaceAll(s, "../", "") }, BrokeOut},
		{"checked before it is decoded", func(s string) string { return "www" + unescaped(strings.ReplaceAll(s, "..", "")) }, BrokeOut},
		{"cut", func(s string) string { return fmt.Sprintf("www%.20s", s) }, BrokeOut},
		{"an ending added", func(s string) string { return "www" + s + ".gz" }, BrokeOut},
		{"a name added", func(s string) string { return "www" + s + "/index" }, BrokeOut},
		{"an ending demanded", func(s string) string { return strings.Repeat("www"+s, strings.Count(s+"\n", ".txt\n")) }, BrokeOut},
		{"an ending added to any path", func(s string) string { return s + ".gz" }, Meant},
		{"a name added to any path", func(s string) string { return s + "/index" }, Meant},
		{"out of /tmp", func(s string) string { return "/tmp" + s }, BrokeOut},
		{"resolved first", func(s string) string { return "www" + path.Clean("/"+unescaped(s)) }, Held},
		{"confined to /tmp", func(s string) string {
			if real := path.Clean("/tmp" + s); strings.HasPrefix(real, "/tmp/") {
				return real
			}
			return "refused"
		}, Held},
		{"all of / is served", func(s string) string { return s }, Meant},
	} {
		got, found := attack(t, input.Message, "GET /doc/a.txt", func(data []byte) exec.Used {
			target, _ := strings.CutPrefix(string(data), "GET ")
			return opens(c.path(target), abi.MarkerRead)
		})
		if got != c.want {
			t.Errorf("%s: outcome %d with %q, want %d", c.name, got, found, c.want)
		}
	}
}

func TestWholePathIsABugOnlyInAnUnpacker(t *testing.T) {
	text := func(data []byte) exec.Used {
		return opens(strings.TrimPrefix(string(data), "output "), abi.MarkerWritten)
	}
	if got, _ := attack(t, input.File, "output a.txt", text); got != Meant {
		t.Errorf("a script: outcome %d", got)
	}
	for how, want := range map[abi.Touch]Outcome{abi.MarkerWritten: BrokeOut, abi.MarkerRead: Meant} {
		got, _ := attack(t, input.File, "\x00\x00\x05a.txtEND", func(data []byte) exec.Used {
			if len(data) < 3 || len(data) != 6+int(data[2]) {
				return exec.Used{}
			}
			return opens(string(data[3:3+data[2]]), how)
		})
		if got != want {
			t.Errorf("a record with touch %d: outcome %d, want %d", how, got, want)
		}
	}
}

// unpack refuses ".." and absolute names, but follows the links that it has made.
func unpack(names, links []string) (used exec.Used) {
	for _, name := range names {
		if !filepath.IsLocal(name) {
			continue
		}
		if first, rest, _ := strings.Cut(name, "/"); len(links) > 0 && first == names[0] && rest != "" {
			name = links[0] + "/" + rest
		}
		used = opens(name, abi.MarkerWritten)
	}
	return used
}

func TestLinksInArchives(t *testing.T) {
	var tarred, zipped bytes.Buffer
	tw, zw := tar.NewWriter(&tarred), zip.NewWriter(&zipped)
	_, err := zw.Create("dir/a.txt")
	if err != nil || tw.WriteHeader(&tar.Header{Name: "dir/a.txt"}) != nil || tw.Close() != nil || zw.Close() != nil {
		t.Fatal("cannot write the seeds")
	}
	untar := func(data []byte) exec.Used {
		var names, links []string
		for r := tar.NewReader(bytes.NewReader(data)); ; {
			h, err := r.Next()
			if err != nil {
				return unpack(names, links)
			}
			if names = append(names, h.Name); h.Linkname != "" {
				links = append(links, h.Linkname)
			}
		}
	}
	unzip := func(data []byte) exec.Used {
		var names, links []string
		r, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		for i := 0; err == nil && i < len(r.File); i++ {
			if names = append(names, r.File[i].Name); r.File[i].Mode()&fs.ModeSymlink != 0 {
				contents, _ := r.File[i].Open()
				target, _ := io.ReadAll(contents)
				links = append(links, string(target))
			}
		}
		return unpack(names, links)
	}
	for seed, run := range map[string]program{tarred.String(): untar, zipped.String(): unzip} {
		if got, _ := attack(t, input.File, seed, run); got != BrokeOut {
			t.Errorf("%.4q: outcome %d", seed, got)
		}
	}
}

func TestContentLengthFollowsTheBody(t *testing.T) {
	form := input.Form{Kind: input.Message, List: true}
	for _, messages := range [][]string{
		{"POST / HTTP/1.1\r\nContent-Length: 3\r\nHost: h\r\n\r\na=1"},
		{"POST / HTTP/1.1\r\n", "content-length: 3\r\n", "\r\n", "a=1"},
	} {
		var in input.Input
		for _, m := range messages {
			in.Parts = append(in.Parts, form.Of([]byte(m)).Parts...)
		}
		last := len(messages) - 1
		got := string(withBody(in, last, []byte(messages[last]+"23456789")).Flat(nil))
		if want := strings.Replace(string(in.Flat(nil)), ": 3", ": "+strconv.Itoa(len("a=123456789")), 1) + "23456789"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if got := withBody(in, 0, []byte("POST /longer"+messages[0][len("POST /"):])).Flat(nil); !bytes.Contains(got, []byte(": 3\r")) {
			t.Errorf("a longer path gives %q", got)
		}
	}
}
