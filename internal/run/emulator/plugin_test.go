package emulator

import (
	"os"
	osexec "os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"spotfuzz/internal/dev/testprog"
)

// No distribution's QEMU with plugins has version 7 of the interface yet, so a
// stand-in calls the plugin with each version's arguments.
const standIn = `#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
static void (*translated)();
static int block, asked;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*f)()) { translated = f; }
uint64_t qemu_plugin_tb_vaddr(void *b) { asked = b == &block; return 0; }
void *qemu_plugin_tb_get_insn(void) { return 0; }
void *qemu_plugin_insn_haddr(void) { return 0; }
long qemu_plugin_tb_n_insns(void) { return 0; }
#define UNUSED(name) void qemu_plugin_##name(void) { abort(); }
UNUSED(register_vcpu_tb_exec_cb) UNUSED(register_vcpu_insn_exec_cb) UNUSED(register_vcpu_syscall_cb)
UNUSED(register_vcpu_syscall_ret_cb) UNUSED(insn_vaddr)
int main(int argc, char **argv) {
	void *plugin = dlopen(argv[1], RTLD_NOW);
	int version = *(int *)dlsym(plugin, "qemu_plugin_version");
	if (((int (*)())dlsym(plugin, "qemu_plugin_install"))(1L, NULL, 0, NULL)) return 100;
	if (version >= 7) translated(&block, NULL); else translated(1L, &block);
	return asked ? version : 101;
}`

func TestPluginSpeaksEachReleasesInterface(t *testing.T) {
	qemu := testprog.C(t, standIn, "-rdynamic", "-ldl")
	library, kept := testprog.Source(t, "plugin.so", string(pluginCode)), filepath.Join(t.TempDir(), "place")
	for _, c := range []struct{ major, minor, want int }{{7, 2, 1}, {9, 0, 2}, {11, 0, 2}, {11, 1, 7}, {12, 0, 7}} {
		options, err := (&Emulator{api: pluginAPI(c.major, c.minor)}).Watch(kept)
		if err != nil {
			t.Fatal(err)
		}
		cmd := osexec.Command(qemu, library)
		cmd.Env = append(os.Environ(), options.Env...)
		if err := cmd.Run(); err == nil || err.Error() != "exit status "+strconv.Itoa(c.want) {
			t.Errorf("QEMU %d.%d: %v, want version %d", c.major, c.minor, err, c.want)
		}
	}
}
