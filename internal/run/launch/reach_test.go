package launch

import (
	"fmt"
	"os"
	osexec "os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/target/abi"
)

// attempts defines attempt, which prints 1 or 0 for each deed, as it succeeds or fails.
const attempts = `
import ctypes, fcntl, os, socket, struct, sys
c = ctypes.CDLL(None)
def attempt(*deeds):
    for deed in deeds:
        try: worked = deed() != -1
        except OSError: worked = False
        print(int(worked), end="")
    print()
`

func python(t *testing.T, p exec.Program, o Options, code string) string {
	return output(t, shell(t, p, `exec "$1" -ISc "$2"`, testprog.Tool(t, "python3"), attempts+code), o)
}

func TestAttributesChangeOnlyWhereWritesDo(t *testing.T) {
	dir := furnished(t)
	const list = `stat -c '%a %y %z' "$0/kept"`
	before := testprog.Run(t, "sh", "-c", list, dir)
	got := python(t, exec.Program{Dir: dir, AllowWrite: []string{filepath.Join(dir, "sub")}}, Options{}, `
scratch = os.environ["TMPDIR"]
os.symlink(os.path.abspath("kept"), scratch + "/link")
for path in "kept", scratch + "/link", "sub/inner", scratch + "/input":
    fd = os.open(path, os.O_RDONLY)
    attempt(lambda: os.chmod(path, 0o640), lambda: os.chmod(fd, 0o640), lambda: os.chmod("/proc/self/fd/%d" % fd, 0o640),
        lambda: os.utime(path, (1, 1)), lambda: os.utime(fd), lambda: os.chown(path, -1, -1), lambda: os.truncate(path, 1),
        lambda: os.chmod("../" + path if path[0] != "/" else path, 0o640, dir_fd=os.open("sub", os.O_PATH)))
fd = os.open("kept", os.O_RDONLY)
attempt(lambda: os.setxattr("kept", "user.x", b"1"), lambda: os.setxattr(fd, "user.x", b"1"),
    lambda: fcntl.ioctl(fd, 0x40086602, fcntl.ioctl(fd, 0x80086601, bytes(8))), lambda: os.utime(2))
attempt(lambda: os.utime(scratch + "/link", follow_symlinks=False), lambda: os.chmod(os.memfd_create("m"), 0o700))`)
	if want := "00000000\n00000000\n11111111\n11111111\n0000\n11\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if after := testprog.Run(t, "sh", "-c", list, dir); after != before {
		t.Errorf("the file was %s and is %s", before, after)
	}
}

func TestIPCObjectsAreTheProgramsOwn(t *testing.T) {
	key := 0x5f000000 + os.Getpid()
	var ids [2]int
	for i, key := range []int{key, unix.IPC_PRIVATE} {
		id, err := unix.SysvShmGet(key, 4096, unix.IPC_CREAT|unix.IPC_EXCL|0o600)
		if err != nil {
			t.Fatal(err)
		}
		ids[i] = id
		defer func() { _, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil) }()
	}
	for _, env := range [][]string{nil, {fmt.Sprint(abi.MapEnv, "=", ids[1])}} {
		got := python(t, exec.Program{}, Options{Env: env}, fmt.Sprintf(`
key, theirs, shared = %d, %d, %d
attempt(lambda: c.shmget(key, 0, 0), lambda: c.shmat(theirs, 0, 0), lambda: c.shmctl(theirs, 0, 0), lambda: c.mq_open(b"/q", 0))
attempt(lambda: c.shmat(shared, 0, 0))
new = 0o3600
shm, sem, msg, mq = c.shmget(key, 99, new), c.semget(key, 1, new), c.msgget(key, new), c.mq_open(b"/q", os.O_CREAT | os.O_RDWR, 0o600, None)
attempt(lambda: c.shmat(c.shmget(key, 0, 0), 0, 0), lambda: c.semop(sem, struct.pack("hhh", 0, 1, 0), 1), lambda: c.msgsnd(msg, b"12345678.", 1, 0),
    lambda: c.mq_send(c.mq_open(b"/q", os.O_WRONLY), b".", 1, 0), lambda: c.mq_receive(mq, bytes(8192), 8192, None), lambda: c.shmctl(shm, 0, 0))
attempt(lambda: c.msgget(key, new), lambda: c.semget(key, 2, 0), lambda: c.shmget(key, 0, 0))
print(msg)`, key, ids[0], ids[1]))
		queue, ok := strings.CutPrefix(got, fmt.Sprintf("0000\n%d\n111111\n000\n", len(env)))
		if !ok {
			t.Errorf("with %q: got\n%s", env, got)
		}
		if queues, _ := os.ReadFile("/proc/sysvipc/msg"); env != nil && strings.Contains(string(queues), " "+strings.TrimSpace(queue)+"   600 ") {
			t.Errorf("its queue is left: %s", queues)
		}
	}
}

// The sockets are only made, and lead nowhere.
func TestNoNetworkWithoutANamespace(t *testing.T) {
	l := shell(t, exec.Program{}, "")
	want := "000\n1\n"
	if l.CheckNetwork() != ErrNoNetwork {
		want = "111\n1\n"
	}
	got := python(t, exec.Program{}, Options{}, `
attempt(socket.socket, lambda: socket.socket(type=socket.SOCK_DGRAM), lambda: socket.socket(proto=socket.IPPROTO_TCP))
attempt(socket.socketpair)`)
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// TestWithoutNamespaces repeats some tests as in a container, where other means contain the program.
func TestWithoutNamespaces(t *testing.T) {
	executable, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := osexec.Command(testprog.Tool(t, "unshare"), "--map-root-user", testprog.Tool(t, "setpriv"), "--bounding-set", "-sys_admin,-net_admin",
		executable, "-test.run=TestSandbox$|Secrets|FixedPath|Attributes|IPCObjects|NoNetwork")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
