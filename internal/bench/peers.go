package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// The programs of AFL++ that a bench uses.
const (
	aflFuzz    = "afl-fuzz"
	aflShowmap = "afl-showmap"
	aflQemu    = "afl-qemu-trace"
)

// peers holds the path of each program of AFL++ that is installed.
type peers map[string]string

// findPeers looks in AFL_PATH first, as AFL++ does, and then on PATH.
func findPeers() peers {
	found := peers{}
	for _, name := range []string{aflFuzz, aflShowmap, aflQemu} {
		// One that is in neither place is reported missing.
		if found[name], _ = FindBinary(filepath.Join(os.Getenv("AFL_PATH"), name)); found[name] == "" {
			found[name], _ = FindBinary(name)
		}
	}
	// AFLNet's program has the same name as AFL++'s, so only its own variable finds it.
	if folder := os.Getenv("AFLNET_PATH"); filepath.IsAbs(folder) {
		found[aflnet], _ = exec.LookPath(filepath.Join(folder, aflFuzz)) // without one, it is reported missing
	}
	return found
}

// missing names the first of the programs that is not installed, and says
// where to get it. It is empty if all are.
func (p peers) missing(names ...string) string {
	for _, name := range names {
		if p[name] != "" {
			continue
		}
		if name == aflnet {
			return "AFLNET_PATH is not the absolute path of a folder with AFLNet's afl-fuzz; build https://github.com/aflnet/aflnet"
		}
		where := "install the package afl++, or build https://github.com/AFLplusplus/AFLplusplus"
		if name == aflQemu {
			where = "build it with qemu_mode/build_qemu_support.sh in https://github.com/AFLplusplus/AFLplusplus"
		}
		return fmt.Sprintf("%s is not on PATH or in AFL_PATH; %s", name, where)
	}
	return ""
}

var versionNumber = regexp.MustCompile(`\d+\.\d+[\w.]*`)

// version returns the version that an installed peer prints first.
func (p peers) version(name string) string {
	flag := "-h"
	if name == aflQemu {
		flag = "-version"
	}
	out, _ := exec.Command(p[name], flag).CombinedOutput() // help ends with status 1
	return string(versionNumber.Find(out))
}

// aflEnv leaves a peer on the core that it inherits, and turns off checks that only root could satisfy.
func aflEnv() []string {
	return []string{"AFL_NO_UI=1", "AFL_NO_AFFINITY=1", "AFL_SKIP_CPUFREQ=1", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1"}
}

// qemuEnv makes AFL++'s QEMU mode cover the libraries that spotfuzz covers.
func (p peers) qemuEnv(t *Target) []string {
	env := []string{"AFL_PATH=" + filepath.Dir(p[aflQemu])}
	if len(t.libraries) > 0 {
		env = append(env, "AFL_QEMU_INST_RANGES="+strings.Join(t.libraries, ","))
	}
	return env
}

// entryEnv moves QEMU's fork server past the start-up.
func entryEnv(t *Target) []string {
	if t.fork == 0 {
		return nil
	}
	return []string{fmt.Sprintf("AFL_ENTRYPOINT=%#x", t.fork)}
}
