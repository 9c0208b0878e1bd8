// madvise and mincore.
#include "../snapshot/snapshot.h"
#include "../task/task.h"

static long drop_pages(u64 start, u64 end) {
	enum { NEAR = 64 << 10 };
	if (!is_space_saved) return sys(madvise, start, end - start, MADV_DONTNEED);
	// A thread that ends drops the stack below it, which nothing will read.
	return stack_pointer(&current->regs) - end < NEAR && end - start > NEAR ? 0 : discard(start, end);
}

static long populate(u64 start, u64 end, int advice) {
	EACH_PIECE(p, start, end) {
		if (!is_mapped(p.start, p.end)) return -ENOMEM;
		if (!(p.prot & (advice == MADV_POPULATE_READ ? PROT_READ : PROT_WRITE))) return -EINVAL;
		long error = p.kind == RUN_REAL ? sys(madvise, p.start, p.end - p.start, advice) : 0;
		if (error) return error;
	}
	return 0;
}

static long punch_holes(u64 start, u64 end) {
	EACH_PIECE(p, start, end) {
		for (u64 at = p.start; at < p.end && is_mapped(p.start, p.end);) {
			const struct mark *m = first_mark(VIEW | SHARED, at, at + 1);
			if (!m || !(m->kinds & SHARED) || m->kinds & READ_ONLY) return anonymous_until(at, at + 1) > at ? -EINVAL : -EACCES;
			if (is_space_saved && p.kind != RUN_REAL) need_real_kernel();
			sys(madvise, at, min(p.end, m->end) - at, MADV_REMOVE);
			at = m->end;
		}
	}
	return 0;
}

// A run is a fork too, so the real kernel is not told.
static long set_mark(u32 kind, bool is_on, u64 start, u64 end) {
	unmark(kind, start, end);
	EACH_PIECE(p, start, end)
		if (is_on && is_mapped(p.start, p.end)) add_mark(kind, p.start, p.end, (struct view){0});
	return 0;
}

static long advise(u64 start, u64 end, int advice) {
	switch (advice) {
	case MADV_DONTNEED: case MADV_DONTNEED_LOCKED: return drop_pages(start, end);
	case MADV_REMOVE: return punch_holes(start, end);
	case MADV_DONTFORK: case MADV_DOFORK: return set_mark(NOT_FORKED, advice == MADV_DONTFORK, start, end);
	case MADV_WIPEONFORK: case MADV_KEEPONFORK: return set_mark(WIPED_ON_FORK, advice == MADV_WIPEONFORK, start, end);
	default: return 0;
	}
}

static bool is_among(int advice, u32 set) { return set >> advice & 1; }

// As on Linux, the advice is followed up to the first mapping that it does not suit, and past any gap.
long sys_madvise(u64 start, u64 size, int advice) {
	enum {
		NOT_FOR_LOCKED = 1 << MADV_DONTNEED | 1 << MADV_FREE | 1 << MADV_REMOVE | 1 << MADV_COLD | 1 << MADV_PAGEOUT,
		FOR_ANONYMOUS = 1 << MADV_FREE | 1 << MADV_WIPEONFORK,
		NEEDS_LIST = FOR_ANONYMOUS | 1 << MADV_REMOVE | 1 << MADV_DONTFORK | 1 << MADV_DOFORK | 1 << MADV_KEEPONFORK,
	};
	// Allocators and glibc try later advice, such as for guard regions, and do without it on older kernels.
	if (advice < 0 || advice >= MADV_COLLAPSE || (advice > MADV_DONTNEED && advice < MADV_FREE)) return -EINVAL;
	if (start % PAGE || page_up(size) < size || start + page_up(size) < start) return -EINVAL;
	u64 end = start + page_up(size), stop = is_among(advice, NOT_FOR_LOCKED) ? unmarked_until(LOCKED, start, end) : end;
	need_unsealed(start, end);
	if (!is_space_saved && !is_among(advice, NEEDS_LIST)) {
		long error = sys(madvise, start, stop - start, advice);
		return stop < end ? -EINVAL : error;
	}
	list_space();
	if (advice == MADV_POPULATE_READ || advice == MADV_POPULATE_WRITE) return populate(start, end, advice);
	if (is_among(advice, FOR_ANONYMOUS)) stop = anonymous_until(start, stop);
	long error = advise(start, stop, advice);
	return error && error != -ENOMEM ? error : stop < end ? -EINVAL : is_mapped(start, end) ? 0 : -ENOMEM;
}

// Earlier runs leave pages in memory, so only its contents show that this one has touched a page.
static bool is_resident(struct range p, u64 page) {
	if (p.kind == RUN_FRESH || p.kind == SAVED_EMPTY) return false;
	if (anonymous_until(page, page + PAGE) == page) return true;
	if (!(p.prot & PROT_READ) || is_zero_page((u8 *)page)) need_real_kernel();
	return true;
}

long sys_mincore(u64 start, u64 size, u8 *out) {
	u64 end = end_of(start, size, -ENOMEM);
	if (!is_space_saved) return perform_call();
	EACH_PIECE(p, start, end) {
		if (!is_mapped(p.start, p.end)) return -ENOMEM;
		u64 count = (p.end - p.start) / PAGE;
		writable(out, count);
		long error = p.kind == RUN_REAL ? sys(mincore, p.start, p.end - p.start, out) : 0;
		if (error) return error;
		for (u64 i = 0; p.kind != RUN_REAL && i < count; i++) out[i] = is_resident(p, p.start + i * PAGE);
		out += count;
	}
	return 0;
}
