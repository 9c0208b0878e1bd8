// Capabilities. A process starts with the real one's.
#include <linux/securebits.h>

#include "task.h"

enum { LAST_BIT = 63 };
static u64 known; // to the real kernel

static u64 bit_of(u64 capability) { return capability <= LAST_BIT ? 1ul << capability & known : 0; }

void capabilities_start(struct credentials *c) {
	struct __user_cap_data_struct sets[2] = {0};
	sys(capget, (&(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0}), sets);
	c->effective = sets[0].effective | (u64)sets[1].effective << 32;
	c->permitted = sets[0].permitted | (u64)sets[1].permitted << 32;
	c->inheritable = sets[0].inheritable | (u64)sets[1].inheritable << 32;
	c->secure_bits = sys(prctl, PR_GET_SECUREBITS);
	for (long i = 0, is_in; i <= LAST_BIT && (is_in = sys(prctl, PR_CAPBSET_READ, i)) >= 0; i++) {
		known |= 1ul << i;
		c->bounding |= (u64)is_in << i;
		if (c->inheritable >> i & 1) c->ambient |= (u64)(sys(prctl, PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, i) == 1) << i;
	}
}

bool is_capable(int capability) { return self->credentials.effective >> capability & 1; }

static bool has_root(const u32 ids[IDS]) { return !ids[REAL_ID] || !ids[EFFECTIVE_ID] || !ids[SAVED_ID]; }

void follow_user(const u32 before[IDS]) {
	struct credentials *c = &self->credentials;
	if (c->secure_bits & SECBIT_NO_SETUID_FIXUP) return;
	if (has_root(before) && !has_root(c->user)) {
		if (!(c->secure_bits & SECBIT_KEEP_CAPS)) c->permitted = c->effective = 0;
		c->ambient = 0;
	}
	if (!before[EFFECTIVE_ID] != !effective_user()) c->effective = effective_user() ? 0 : c->permitted;
}

void capabilities_after_exec(void) {
	struct credentials *c = &self->credentials;
	bool counts_root = !(c->secure_bits & SECBIT_NOROOT);
	u64 gained = counts_root && (!c->user[REAL_ID] || !effective_user()) ? c->bounding | c->inheritable : 0;
	c->permitted = (self->settings.has_no_new_privileges ? gained & c->permitted : gained) | c->ambient;
	c->effective = counts_root && !effective_user() ? c->permitted : c->ambient;
	c->secure_bits &= ~SECBIT_KEEP_CAPS;
	c->user[SAVED_ID] = effective_user();
	c->group[SAVED_ID] = effective_group();
}

// words_of returns how many words a set of capabilities has in the caller's version of the interface.
static u32 words_of(struct __user_cap_header_struct *header) {
	if (header->version == _LINUX_CAPABILITY_VERSION_1) return 1;
	if (header->version == _LINUX_CAPABILITY_VERSION_2 || header->version == _LINUX_CAPABILITY_VERSION_3) return 2;
	header->version = _LINUX_CAPABILITY_VERSION_3;
	return 0;
}

long sys_capget(struct __user_cap_header_struct *header, struct __user_cap_data_struct *out) {
	u32 words = words_of(header);
	if (!out) return 0;
	if (!words || header->pid < 0) return -EINVAL;
	const struct credentials *c = &process_named(header->pid)->credentials;
	for (u32 i = 0; i < words; i++) out[i] = (struct __user_cap_data_struct){c->effective >> 32 * i, c->permitted >> 32 * i, c->inheritable >> 32 * i};
	return 0;
}

long sys_capset(struct __user_cap_header_struct *header, const struct __user_cap_data_struct *wanted) {
	struct credentials *c = &self->credentials;
	u64 effective = 0, permitted = 0, inheritable = 0;
	u32 words = words_of(header);
	if (!words) return -EINVAL;
	if (header->pid && header->pid != current->tid) return -EPERM;
	for (u32 i = 0; i < words; i++) {
		effective |= (u64)wanted[i].effective << 32 * i & known;
		permitted |= (u64)wanted[i].permitted << 32 * i & known;
		inheritable |= (u64)wanted[i].inheritable << 32 * i & known;
	}
	u64 may_inherit = c->inheritable | (c->bounding & (is_capable(CAP_SETPCAP) ? known : c->permitted));
	if (inheritable & ~may_inherit || permitted & ~c->permitted || effective & ~permitted) return -EPERM;
	c->effective = effective;
	c->permitted = permitted;
	c->inheritable = inheritable;
	c->ambient &= permitted & inheritable;
	return 0;
}

static long control_ambient(struct credentials *c, u64 command, u64 capability) {
	u64 bit = bit_of(capability);
	if (command == PR_CAP_AMBIENT_CLEAR_ALL ? capability : !bit) return -EINVAL;
	switch (command) {
	case PR_CAP_AMBIENT_IS_SET: return !!(c->ambient & bit);
	case PR_CAP_AMBIENT_CLEAR_ALL: return c->ambient = 0, 0;
	case PR_CAP_AMBIENT_LOWER: return c->ambient &= ~bit, 0;
	case PR_CAP_AMBIENT_RAISE:
		if (!(c->permitted & c->inheritable & bit) || c->secure_bits & SECBIT_NO_CAP_AMBIENT_RAISE) return -EPERM;
		return c->ambient |= bit, 0;
	default: return -EINVAL;
	}
}

// Each secure bit has a lock in the bit above it.
static long set_secure_bits(struct credentials *c, u64 bits) {
	u32 locks = c->secure_bits & SECURE_ALL_LOCKS;
	if (bits & ~(u64)(SECURE_ALL_BITS | SECURE_ALL_LOCKS) || locks >> 1 & (c->secure_bits ^ bits) || locks & ~bits || !is_capable(CAP_SETPCAP)) return -EPERM;
	c->secure_bits = bits;
	return 0;
}

long control_capabilities(int option, u64 a, u64 b, u64 rest) {
	struct credentials *c = &self->credentials;
	switch (option) {
	case PR_CAPBSET_READ: return bit_of(a) ? !!(c->bounding & bit_of(a)) : -EINVAL;
	case PR_CAPBSET_DROP:
		if (!is_capable(CAP_SETPCAP)) return -EPERM;
		c->bounding &= ~bit_of(a);
		return bit_of(a) ? 0 : -EINVAL;
	case PR_CAP_AMBIENT: return rest ? -EINVAL : control_ambient(c, a, b);
	case PR_GET_SECUREBITS: return c->secure_bits;
	case PR_SET_SECUREBITS: return set_secure_bits(c, a);
	case PR_GET_KEEPCAPS: return !!(c->secure_bits & SECBIT_KEEP_CAPS);
	case PR_SET_KEEPCAPS:
		if (a > 1 || c->secure_bits & SECBIT_KEEP_CAPS_LOCKED) return a > 1 ? -EINVAL : -EPERM;
		c->secure_bits = a ? c->secure_bits | SECBIT_KEEP_CAPS : c->secure_bits & ~SECBIT_KEEP_CAPS;
		return 0;
	default: return -EINVAL;
	}
}
