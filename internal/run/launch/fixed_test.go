package launch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
)

func TestFixedPathIsLeftAlone(t *testing.T) {
	for _, name := range []string{"kept", "link", "new"} {
		for _, real := range []bool{false, true} {
			p := exec.Program{Dir: furnished(t), InputPath: name}
			if real {
				p.AllowWrite = []string{p.Dir}
			}
			const list = `cd "$0"; stat -c '%N %a %i %y %z' *; cat kept`
			testprog.Run(t, "ln", "-s", "kept", filepath.Join(p.Dir, "link"))
			before := testprog.Run(t, "sh", "-c", list, p.Dir)
			t.Run(name, func(t *testing.T) {
				if _, err := os.Lstat(filepath.Join(p.Dir, name)); err == nil && SharesInput(p) {
					p.Path = "/bin/true"
					if _, err := New(p); err == nil || !strings.Contains(err.Error(), "-f would overwrite") {
						t.Errorf("with no mounts: %v", err)
					}
					return
				}
				const script = `cat "$1"; echo spoilt > "$1"; chmod 400 "$1"; rm -f "$1"`
				first, second := shell(t, p, script, "@@"), shell(t, p, script, "@@")
				for _, private := range []bool{true, false} {
					if first.SetInput(first.Delivery.Parse([]byte("first"))) != nil || !SharesInput(p) && second.SetInput(second.Delivery.Parse([]byte("second"))) != nil {
						t.Fatal("no input")
					}
					if got := output(t, first, Options{Private: private}); got != "first" {
						t.Errorf("real %v, private %v: read %q", real, private, got)
					}
				}
			})
			if after := testprog.Run(t, "sh", "-c", list, p.Dir); after != before {
				t.Errorf("%s, real %v: the folder had\n%s\nand has\n%s", name, real, before, after)
			}
		}
	}
}

func TestFixedPathCanBeWatched(t *testing.T) {
	l := shell(t, exec.Program{Dir: t.TempDir(), InputPath: "in"}, `[ "$GO" ] && cat in`)
	events, err := l.WatchInput(unix.IN_ACCESS)
	if err != nil || l.SetInput(l.Delivery.Parse([]byte("input"))) != nil {
		t.Fatal(err)
	}
	defer events.Close()
	for want, env := range []string{"GO=", "GO=1"} {
		output(t, l, Options{Private: true, Env: []string{env}})
		if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(events.Fd()), Events: unix.POLLIN}}, 0); n != want {
			t.Errorf("%s: %d events", env, n)
		}
	}
}
