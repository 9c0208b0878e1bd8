package launch

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	osexec "os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/target/input"
)

// furnished makes a working folder with a file, and a folder that holds another.
func furnished(t *testing.T) string {
	dir := t.TempDir()
	testprog.Run(t, "sh", "-c", `cd "$0"; echo data > kept; mkdir sub; echo more > sub/inner`, dir)
	return dir
}

// look prints all that the scripts below change.
const look = `stat -c '%n %a' . "$1" $TMPDIR; ls -AR . $TMPDIR; ls -l kept | cut -c1-10; cat kept sub/inner "$1"; ls /tmp/$MARK /dev/shm/$MARK 2>&1`

var changes = []string{
	`echo >> kept`, `rm kept`, `mv kept moved`, `chmod 400 kept`, `mkdir -p a/b; echo > a/b/c`, `echo > sub/new`, `rm -r sub`,
	`rm -r sub; mkdir sub`, `rm kept; ln -s sub kept`, `chmod 500 .`, `echo > /tmp/$MARK`, `echo > /dev/shm/$MARK`,
	`(set -C; echo > "$1.out")`, `rm "$1"`, `echo >> "$1"`, `chmod 0 "$1"`, `chmod 500 $TMPDIR`,
}

func marked(p exec.Program) exec.Program {
	p.Env = []string{fmt.Sprint("MARK=spotfuzz-test-", os.Getpid())}
	return p
}

func TestPrivateWritesSucceedAndVanish(t *testing.T) {
	for _, p := range []exec.Program{{Dir: furnished(t)}, {Dir: furnished(t), InputPath: "in"}} {
		l := shell(t, marked(p), look+`; set -e; eval "$(cat "$1")"`, "@@")
		before := string(run(t, l, ":").Stdout)
		for _, change := range changes {
			if out := run(t, l, change); out.ExitCode != 0 || string(out.Stdout) != strings.Replace(before, "more\n:", "more\n"+change, 1) {
				t.Errorf("%s: exit status %d, %s\nsaw %s\nwant %s", change, out.ExitCode, out.Stderr, out.Stdout, before)
			}
		}
	}
}

// TestChangesAreUndone keeps one process for many runs, as the ptrace and qemu executors do.
func TestChangesAreUndone(t *testing.T) {
	l := shell(t, marked(exec.Program{Dir: furnished(t), InputPath: "in"}), `while read -r line <&3; do (eval "$line") >&3; echo "@$?" >&3; done`, "@@")
	var p *Process
	var ours *os.File
	starts := 0
	say := func(line string) string {
		for range 2 {
			if p == nil {
				var theirs *os.File
				var err error
				if ours, theirs, err = socketPair(); err == nil {
					p, err = l.Start(Options{Private: true, Files: map[int]*os.File{3: theirs}})
				}
				if err != nil {
					t.Fatal(err)
				}
				theirs.Close()
				starts++
			}
			if err := l.SetInput(l.Delivery.Parse([]byte("input"))); err != nil {
				t.Fatal(err)
			}
			fmt.Fprintln(ours, line)
			reader := bufio.NewReader(ours)
			if text, err := reader.ReadString('@'); err == nil {
				status, _ := reader.ReadString('\n')
				return text + status
			}
			p.Wait()
			ours.Close()
			p = nil
		}
		return "it died"
	}
	before := say(look)
	for _, change := range changes {
		if status, after := say(change), say(look); status != "@0\n" || after != before {
			t.Errorf("%s: %s then saw %s\nwant %s", change, status, after, before)
		}
	}
	p.Kill()
	p.Wait()
	if starts != 5 { // after the changes to folders and to a file's kind
		t.Errorf("%d starts", starts)
	}
}

func TestNothingElseIsChanged(t *testing.T) {
	dir := furnished(t)
	real := filepath.Join(dir, "sub")
	const script = `setfattr() { python3 -c "import os; os.setxattr('$1', 'user.x', b'1')"; }
		setfattr kept; chmod 0 kept; touch -d 2001-01-01 kept; echo real > sub/new; ipcmk -Q; ls /proc/self/fd`
	inherited, err := unix.FcntlInt(os.Stderr.Fd(), unix.F_DUPFD, 70)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Close(inherited) }()
	queues, _ := os.ReadFile("/proc/sysvipc/msg")
	out := run(t, shell(t, exec.Program{Dir: dir, AllowWrite: []string{real}}, script), "")
	if !strings.HasSuffix(string(out.Stdout), "id: 0\n0\n1\n2\n3\n") {
		t.Errorf("got %q, %q", out.Stdout, out.Stderr)
	}
	info, err := os.Stat(filepath.Join(dir, "kept"))
	if _, lacks := unix.Getxattr(filepath.Join(dir, "kept"), "user.x", nil); err != nil || lacks == nil || info.Mode() == 0 || info.ModTime().Year() == 2001 {
		t.Errorf("the file has changed: %v, %v", info, err)
	}
	if after, _ := os.ReadFile("/proc/sysvipc/msg"); string(after) != string(queues) {
		t.Errorf("a message queue is left: %s", after)
	}
	if data, err := os.ReadFile(filepath.Join(real, "new")); string(data) != "real\n" {
		t.Errorf("--allow-write: %q, %v", data, err)
	}
}

func TestDaemonFinishes(t *testing.T) {
	for _, p := range []exec.Program{{}, {NoSandbox: true}} {
		out := run(t, shell(t, p, "(sleep 0.3; echo late) & setsid cat <> <(:) &"), "")
		if string(out.Stdout) != "late\n" || out.Status != exec.Exited {
			t.Errorf("got %+v", out)
		}
	}
}

func TestRootMayBecomeAnotherUser(t *testing.T) {
	if !asRoot {
		t.Skip("not root")
	}
	const script = `exec setpriv --reuid 65534 --regid 65534 --clear-groups sh -c 'cat "$0" && echo > "$0.out" && echo > /tmp/$MARK' "$1"`
	if out := run(t, shell(t, marked(exec.Program{}), script, "@@"), "in"); string(out.Stdout) != "in" || out.ExitCode != 0 {
		t.Errorf("got %q, %q", out.Stdout, out.Stderr)
	}
}

func TestSocketsReachTheProgram(t *testing.T) {
	const port = 80
	said := make(chan string, 1)
	listen := func(n *Network) error {
		if _, err := n.Socket(unix.AF_INET, 99); err != unix.EINVAL {
			t.Errorf("a socket of no known type: %v", err)
		}
		socket, err := n.Socket(unix.AF_INET, unix.SOCK_STREAM)
		if err != nil {
			return err
		}
		defer socket.Close()
		if err := unix.Bind(int(socket.Fd()), &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}); err != nil {
			return err
		}
		_ = unix.Listen(int(socket.Fd()), 1)
		listener, err := net.FileListener(socket)
		go func() {
			defer listener.Close()
			conn, _ := listener.Accept()
			data, _ := io.ReadAll(conn)
			said <- string(data)
		}()
		return err
	}
	out, err := shell(t, exec.Program{}, fmt.Sprint("echo hello > /dev/tcp/127.0.0.1/", port)).Run(Options{BeforeExec: listen}, input.Input{}, 1e11)
	if err != nil || out.ExitCode != 0 || <-said != "hello\n" {
		t.Errorf("%v, %s", err, out.Stderr)
	}
}

// TestAsOrdinaryUser repeats the tests above, which take other paths without root.
func TestAsOrdinaryUser(t *testing.T) {
	if !asRoot {
		t.Skip("they ran so already")
	}
	cmd := osexec.Command(self, "-test.run=Private|Undone|NothingElse|Daemon|Sockets|TestSandbox|Secrets|FixedPath|Attributes|IPCObjects")
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin", "CI=true"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
