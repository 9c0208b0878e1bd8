package sandbox

import (
	"os"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"spotfuzz/internal/base/secrets"
)

// The Landlock versions that brought what we use.
const (
	landlockFiles    = 1
	landlockRefer    = 2
	landlockTruncate = 3
	landlockScopes   = 6 // signals, and abstract Unix sockets
	landlockUnix     = 9
)

// Reading is restricted only where no mount can hide a secret, which keeps checks off the common path.
const (
	fileRights   = ll.AccessFSWriteFile | ll.AccessFSTruncate
	folderRights = fileRights | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeDir |
		ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym | ll.AccessFSResolveUnix
	deviceRights = ll.AccessFSMakeChar | ll.AccessFSMakeBlock
)

// sinks are devices that programs open for writing, to no effect.
var sinks = []string{os.DevNull, "/dev/zero", "/dev/full"}

func (r *Rules) restrict() error {
	folder := landlock.AccessFSSet(folderRights)
	if landlockVersion() >= landlockRefer {
		folder |= ll.AccessFSRefer
	}
	rules, err := r.pathRules(folder)
	if err != nil {
		return err
	}
	config := landlock.V10.BestEffort()
	config.HandledAccessFS = folder | deviceRights
	if r.Level < OwnMounts && len(r.Hidden) > 0 {
		config.HandledAccessFS |= ll.AccessFSReadFile
		rules = append(rules, secrets.AllBut(r.Hidden))
	}
	if r.Level >= OwnNetwork { // every port and abstract socket is the run's own
		config.HandledAccessNet, config.Scoped = 0, ll.ScopeSignal
	}
	ruleset, _, err := config.NewRulesetFD(rules...)
	if err != nil || ruleset < 0 {
		return err
	}
	defer func() { _ = unix.Close(ruleset) }()
	return ll.LandlockRestrictSelf(ruleset, 0)
}

func (r *Rules) pathRules(folder landlock.AccessFSSet) ([]landlock.Rule, error) {
	rules := []landlock.Rule{landlock.PathAccess(fileRights, sinks...).IgnoreIfMissing(), landlock.PathAccess(folder, r.Scratch)}
	for _, path := range r.Writable {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return nil, missing(err)
		case info.IsDir():
			rules = append(rules, landlock.PathAccess(folder, path))
		default:
			rules = append(rules, landlock.PathAccess(fileRights, path))
		}
	}
	for _, o := range r.overlays {
		rights := folder
		// No socket of the machine's can be reached through an overlay, but one in a mount below it can.
		if len(o.below) > 0 {
			rights &^= ll.AccessFSResolveUnix
		}
		rules = append(rules, landlock.PathAccess(rights, o.folder))
	}
	if r.ownIPC() {
		rules = append(rules, landlock.PathAccess(fileRights, ownQueues()...))
	}
	// Programs reopen their output as /dev/stdout. Landlock leaves pipes alone.
	for _, path := range []string{"/proc/self/fd/1", "/proc/self/fd/2"} {
		if info, err := os.Stat(path); err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
			rules = append(rules, landlock.PathAccess(fileRights, path))
		}
	}
	return rules, nil
}

// ownQueues gives a path, if it can, to the POSIX message queues of our IPC namespace. Its descriptors close at the exec.
func ownQueues() []string {
	system, err := unix.Fsopen("mqueue", unix.FSOPEN_CLOEXEC)
	if err != nil || unix.FsconfigCreate(system) != nil {
		return nil
	}
	root, err := unix.Fsmount(system, unix.FSMOUNT_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	return []string{descriptorPath(root)}
}

func landlockVersion() int {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return version
}
