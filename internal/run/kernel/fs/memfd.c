// The program's own memfds, and their seals.
#include <linux/memfd.h>

#include "../mem/mem.h"
#include "fs.h"

// These came with Linux 6.3.
enum { NEVER_EXECUTABLE = 8, EXECUTABLE = 0x10 }; // MFD_NOEXEC_SEAL and MFD_EXEC

long sys_memfd_create(const char *name, u32 flags) {
	enum { LONGEST_NAME = NAME_MAX - sizeof "memfd:" + 1 };
	if (flags & MFD_HUGETLB) need_real_kernel();
	if (flags & ~(MFD_CLOEXEC | MFD_ALLOW_SEALING | NEVER_EXECUTABLE | EXECUTABLE) || (flags & NEVER_EXECUTABLE && flags & EXECUTABLE)) return -EINVAL;
	if (size_within(name, LONGEST_NAME + 1) > LONGEST_NAME) return -EINVAL;
	struct node *n = new_node(self->root, S_IFREG | (flags & NEVER_EXECUTABLE ? 0666 : 0777));
	char *text = allocate(NAME_MAX + 1);
	put_text(put_text(text, "memfd:"), name);
	n->name = text;
	n->is_memfd = true;
	n->stat.st_dev = 1; // the kernel's own tmpfs
	n->seals = flags & NEVER_EXECUTABLE ? SEAL_EXECUTE : flags & MFD_ALLOW_SEALING ? 0 : F_SEAL_SEAL;
	return open_file(n, &regular_ops, O_RDWR | (flags & MFD_CLOEXEC ? O_CLOEXEC : 0));
}

long seal(struct file *f, bool adds, u32 seals) {
	enum { WRITES = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_FUTURE_WRITE };
	struct node *n = f->node;
	if (adds && !can_write(f)) return -EPERM;
	if (!n || !n->is_memfd || (adds && seals & ~(F_SEAL_SEAL | SEAL_EXECUTE | WRITES))) return -EINVAL;
	if (!adds) return n->seals;
	if (n->seals & F_SEAL_SEAL) return -EPERM;
	if (seals & SEAL_EXECUTE && n->stat.st_mode & 0111) need_real_kernel(); // kernels differ in the seals that this implies
	if (seals & ~n->seals & F_SEAL_WRITE && has_writing_view(n)) return -EBUSY;
	n->seals |= seals;
	return 0;
}

bool is_sealed(struct node *n, u64 size, u32 seals) {
	return n->seals & (seals | (size > size_of(n) ? F_SEAL_GROW : 0) | (size < size_of(n) ? F_SEAL_SHRINK : 0));
}
