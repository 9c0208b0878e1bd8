package launch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/sandbox"
)

// SharesInput reports whether all launchers of a program store their inputs in one
// file, as they do at a fixed path that no mount can give each for itself.
func SharesInput(p exec.Program) bool {
	return delivery.For(p).FixedPath != "" && containmentOf(p).Level < sandbox.OwnMounts
}

// fixedPath makes a path whole, with no link in its folder.
func fixedPath(dir, path string) (_ string, err error) {
	if !filepath.IsAbs(path) {
		if path, err = filepath.Abs(filepath.Join(dir, path)); err != nil {
			return "", err
		}
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return "", fmt.Errorf("the folder of -f is missing: %w", err)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return "", fmt.Errorf("-f takes the path of a file, and %s is a folder", path)
	}
	return filepath.Join(folder, filepath.Base(path)), nil
}

// A claim is a file that we have made at a fixed path, and remove when the last launcher is done with it.
type claim struct {
	users int
	// lock keeps other processes of ours away. One on the file would not do, since the program may remove it or lock it too.
	lock net.PacketConn
}

var claims = struct {
	sync.Mutex
	at map[string]*claim
}{at: map[string]*claim{}}

// claimInput makes a real file at the fixed path, unless the user has one there.
func (l *Launcher) claimInput() error {
	claims.Lock()
	defer claims.Unlock()
	if claims.at[l.inputPath] == nil {
		c, err := newClaim(l.inputPath)
		if err != nil {
			return err
		}
		claims.at[l.inputPath] = c
	}
	if !l.claimed {
		claims.at[l.inputPath].users++
		l.claimed = true
	}
	return nil
}

// joinClaim keeps the file that another launcher has made, if any, for this one too.
func (l *Launcher) joinClaim() {
	claims.Lock()
	defer claims.Unlock()
	if c := claims.at[l.inputPath]; c != nil && !l.claimed {
		c.users++
		l.claimed = true
	}
}

func newClaim(path string) (*claim, error) {
	lock, err := net.ListenPacket("unixgram", fmt.Sprintf("@spotfuzz-%x", sha256.Sum256([]byte(path))))
	if errors.Is(err, unix.EADDRINUSE) {
		return nil, fmt.Errorf("another spotfuzz is writing its inputs to %s; stop it first, or use @@ in place of -f", path)
	} else if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("-f would overwrite %s, since only the sandbox's mounts (which need user namespaces) can show the program another file there; move it away, or use @@", path)
	} else if err != nil {
		err = fmt.Errorf("making the input file: %w", err)
	} else {
		err = errors.Join(file.Close(), tellJanitor(chore{File: path}))
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &claim{lock: lock}, nil
}

func (l *Launcher) releaseInput() error {
	if !l.claimed {
		return nil
	}
	claims.Lock()
	defer claims.Unlock()
	c := claims.at[l.inputPath]
	l.claimed = false
	if c.users--; c.users > 0 {
		return nil
	}
	delete(claims.at, l.inputPath)
	_ = unix.Unlink(l.inputPath) // the program may have done so
	return errors.Join(tellJanitor(chore{File: l.inputPath, Done: true}), c.lock.Close())
}
