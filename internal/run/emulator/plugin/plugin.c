// The callbacks, and the phases that a process goes through.
#include "plugin.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// The part of QEMU's plugin interface that we use. No package ships its header.
struct block;
struct insn;
typedef void on_run(unsigned cpu, void *data);
// Version 7 drops the id from a callback's arguments, and adds a pointer that is given with the callback.
typedef void callback(void);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, callback *, void *data);
void qemu_plugin_register_vcpu_tb_exec_cb(struct block *, on_run *, int flags, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct insn *, on_run *, int flags, void *data);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, callback *, void *data);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t id, callback *, void *data);
uint64_t qemu_plugin_tb_vaddr(const struct block *);
size_t qemu_plugin_tb_n_insns(const struct block *);
struct insn *qemu_plugin_tb_get_insn(const struct block *, size_t);
uint64_t qemu_plugin_insn_vaddr(const struct insn *);
void *qemu_plugin_insn_haddr(const struct insn *);

#define EXPORT __attribute__((visibility("default")))
#define UNUSED __attribute__((unused))

// Each QEMU takes only a range of interface versions, and reads ours after loading us.
EXPORT int qemu_plugin_version;

__attribute__((constructor)) static void choose_version(void) { qemu_plugin_version = *option("API") - '0'; }

const char *option(const char *name) {
	char key[64] = "SPOTFUZZ_QEMU_";
	const char *value = getenv(strcat(key, name));
	return value ? value : "";
}

// Translated code can be steered only from a block's start, so the server must
// stop just after the last call that runs can share. A scout finds out which it is.
static enum { FIRST_BLOCK, SCOUTING, STARTING, SERVING, RUNNING } phase;
static uint64_t *shareable_calls;

uintptr_t guest_base;
static uint8_t *counters;
static uint64_t *exact_counts;

static void scout(void) {
	long child = syscall(SYS_fork);
	if (child == 0) {
		phase = SCOUTING;
		return;
	}
	waitpid(child, NULL, 0);
	phase = *shareable_calls ? STARTING : SERVING;
}

// advance reports whether the block is to run.
static __attribute__((noinline)) bool advance(uintptr_t *frame, uint64_t guest, bool counted) {
	if (phase == FIRST_BLOCK) {
		warm_prepare(frame, guest);
		scout();
	}
	// No system call shows when a program reads an argument, so none of its own code is shared.
	if (phase == SCOUTING && counted && *option("ARGUMENT"))
		_exit(0);
	if (phase != SERVING)
		return true;
	server_greet();
	while (!warm_detour(frame, guest))
		if (server_fork()) {
			phase = RUNNING;
			return true;
		}
	return false;
}

// A block's data holds its guest address above a flag and its hash.
enum { COUNTED = ABI_EMULATOR_EDGES, ADDRESS_SHIFT = 17 };

static void block_runs(UNUSED unsigned cpu, void *data) {
	static __thread __attribute__((tls_model("initial-exec"))) uint16_t previous;
	uintptr_t bits = (uintptr_t)data;
	if (__builtin_expect(phase != RUNNING, 0) && (!advance(__builtin_frame_address(0), bits >> ADDRESS_SHIFT, bits & COUNTED) || phase != RUNNING))
		return;
	if (!(bits & COUNTED))
		return;
	uint16_t edge = bits ^ previous;
	previous = (uint16_t)bits >> 1;
	if (exact_counts)
		exact_counts[edge]++;
	else
		counters[edge] += counters[edge] != UINT8_MAX;
}

static uintptr_t host_address(struct block *block) {
	uint64_t guest = qemu_plugin_tb_vaddr(block);
	void *host = qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(block, 0));
	if (host)
		guest_base = (uintptr_t)host - guest;
	return guest_base + guest;
}

static void block_translated(struct block *block) {
	uint64_t guest = qemu_plugin_tb_vaddr(block), bits = guest << ADDRESS_SHIFT;
	uintptr_t host = host_address(block);
	const struct abi_emulator_region *region = region_at(host);
	if (region->counted) {
		// Hashing the place in the file gives the same ids wherever it is loaded.
		uint64_t hash = *region->path ? host - region->start + region->offset : guest;
		for (const uint8_t *c = region->path; *c; c++)
			hash = hash * 31 + *c;
		hash *= 0x9e3779b97f4a7c15;
		bits |= COUNTED | (hash ^ hash >> 32) * 0x9e3779b97f4a7c15 >> 48;
	}
	qemu_plugin_register_vcpu_tb_exec_cb(block, block_runs, 0, (void *)bits);
	if (phase == RUNNING || phase == STARTING)
		warm_note_block(guest);
	else if (phase == SERVING)
		warm_note_own_block();
}

static __thread __attribute__((tls_model("initial-exec"))) uint64_t mapped_size;

static void call_starts(UNUSED unsigned cpu, int64_t number, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f) {
	if (phase != RUNNING && !call_shareable(number, (uint64_t[]){a, b, c, d, e, f})) {
		if (phase == SCOUTING)
			_exit(0);
		// Start-up went another way than the scout's. Serve from here, with no detours.
		for (server_greet(); !server_fork();)
			;
		phase = RUNNING;
	}
	if (phase == STARTING && (call_class(number) == ABI_CALL_PROTECT || call_class(number) == ABI_CALL_MAP))
		warm_forget(a, b);
	if (phase != RUNNING)
		return;
	mapped_size = b;
	if (call_class(number) == ABI_CALL_PROTECT)
		warm_note_mapping(a, b);
	if (call_class(number) == ABI_CALL_WAIT)
		family_before_wait(a, c);
	if (call_class(number) == ABI_CALL_EXIT)
		_exit(a); // QEMU would first take its code cache apart
}

static void call_ends(UNUSED unsigned cpu, int64_t number, int64_t result) {
	if (phase == SCOUTING)
		++*shareable_calls;
	else if (phase == STARTING && --*shareable_calls == 0)
		phase = SERVING;
	else if (phase == RUNNING && call_class(number) == ABI_CALL_MAP)
		warm_note_mapping(result, mapped_size);
}

static void insn_runs(UNUSED unsigned cpu, void *host) { place->last = (uintptr_t)host; }

static void block_watched(struct block *block) {
	bool counted = region_at(host_address(block))->counted;
	place->base = guest_base;
	for (size_t i = 0; counted && i < qemu_plugin_tb_n_insns(block); i++) {
		struct insn *insn = qemu_plugin_tb_get_insn(block, i);
		qemu_plugin_register_vcpu_insn_exec_cb(insn, insn_runs, 0, (void *)(guest_base + qemu_plugin_insn_vaddr(insn)));
	}
}

static void old_block_translated(UNUSED uint64_t id, struct block *block) { block_translated(block); }
static void old_block_watched(UNUSED uint64_t id, struct block *block) { block_watched(block); }
static void old_call_ends(UNUSED uint64_t id, unsigned cpu, int64_t number, int64_t result) { call_ends(cpu, number, result); }
static void old_call_starts(UNUSED uint64_t id, unsigned cpu, int64_t number, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f) {
	call_starts(cpu, number, a, b, c, d, e, f);
}

#define FOR_VERSION(name) (qemu_plugin_version < 7 ? (callback *)old_##name : (callback *)name)

// watch makes one plain run keep its place in a file, for triage.
static int watch(uint64_t id, const char *path) {
	int fd = open(path, O_RDWR);
	place = mmap(NULL, sizeof *place, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	qemu_plugin_register_vcpu_tb_trans_cb(id, FOR_VERSION(block_watched), NULL);
	return place == MAP_FAILED;
}

EXPORT int qemu_plugin_install(uint64_t id, UNUSED const void *info, UNUSED int argc, UNUSED char **argv) {
	if (*option("WATCH"))
		return watch(id, option("WATCH"));
	const char *segment = getenv("__AFL_SHM_ID");
	counters = segment ? shmat(atoi(segment), NULL, 0) : MAP_FAILED;
	shareable_calls = mmap(NULL, sizeof *shareable_calls, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (counters == MAP_FAILED || shareable_calls == MAP_FAILED)
		return 1;
	if (*option("EXACT") == '1')
		exact_counts = (uint64_t *)(counters + ABI_EMULATOR_EDGES);
	qemu_plugin_register_vcpu_tb_trans_cb(id, FOR_VERSION(block_translated), NULL);
	qemu_plugin_register_vcpu_syscall_cb(id, FOR_VERSION(call_starts), NULL);
	qemu_plugin_register_vcpu_syscall_ret_cb(id, FOR_VERSION(call_ends), NULL);
	return 0;
}
