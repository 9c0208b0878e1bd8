// The world's random bytes. Package world draws the same for the original program.
#include <linux/random.h>

#include "task.h"

static STATE u16 draws[ABI_RANDOM_STREAMS];
static STATE u32 laps; // of the counts, so that no draw repeats

// This is SplitMix64.
static u64 mix(u64 bits) {
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

// Loading draws alike whenever it happens, and leaves the streams as they are.
static u64 loaders_draws;
void restart_loaders_draws(void) { loaders_draws = 0; }

static u64 next_state(u64 size, u32 source) {
	if (is_loading) return mix(setup.world.seed + loaders_draws++);
	u64 stream = mix((u64)(current->tid - first_pid) << 40 | size << 8 | source);
	u16 *count = &draws[stream % COUNT(draws)];
	u64 state = mix(setup.world.seed + stream + ((u64)laps << 16) + *count);
	laps += ++*count == 0;
	return state;
}

void draw_random(u8 *to, u64 size, u32 source) {
	u64 state = next_state(size, source);
	for (u64 done = 0; done < size; done += sizeof(u64)) {
		u64 bits = mix(state += ABI_PATH_KEY);
		if (size - done >= sizeof bits) *(u64 *)(to + done) = bits; // NOLINT(clang-analyzer-core.NullDereference): the fault is the EFAULT
		else copy(to + done, &bits, size - done);
	}
}

// The vDSO's version has two more arguments. With a state of size -1, libc asks whether it may use that version.
long sys_getrandom(u8 *to, u64 size, u32 flags, void *, long state_size) {
	enum { CLASHING = GRND_RANDOM | GRND_INSECURE };
	if (!to && !size && state_size == -1) return -ENOSYS;
	if (flags & ~(GRND_NONBLOCK | CLASHING) || (flags & CLASHING) == CLASHING) return -EINVAL;
	size = min(size, INT32_MAX);
	draw_random(to, size, flags);
	return (long)size;
}
