// Diverts the entry of one of the program's functions to the agent.
#include "../guest/guest.h"

// move adds an instruction to a stub, and reports whether it can run there.
static bool move(struct stub *s, const struct instruction *i) {
	enum { SHORT_BRANCH = 0x70, LONG_BRANCH = 0x0f80, SHORT_JUMP = 0xeb, RETURN = 0xc3, FROM_RIP = 5 };
	u32 op = i->opcode;
	if (op == CALL || op == SHORT_JUMP || op == RETURN || op == 0xff || *i->at == 0x64) return false;
	if ((op & ~0xf) == SHORT_BRANCH) {
		stub_add(s, (u8[]){op ^ 1, JUMP_SIZE}, 2);
		stub_add_jump(s, i->at + i->size + (signed char)i->at[i->size - 1]);
	} else if (op == JUMP || (op & ~0xf) == LONG_BRANCH) {
		stub_add_moved(s, i->at, i->size, i->constant - i->at);
	} else {
		stub_add_moved(s, i->at, i->size, i->operand && (*i->operand & 0xc7) == FROM_RIP ? i->operand + 1 - i->at : 0);
	}
	return true;
}

void hook_function(u8 *entry, const bool *is_wanted, u32 call) {
	struct stub s;
	if (!stub_near(&s, entry)) return;
	stub_add(&s, "\xa0", 1), stub_add(&s, &is_wanted, sizeof is_wanted); // movabs is_wanted, %al
	stub_add(&s, "\x84\xc0\x74\0\xb8", 5);                               // test %al, %al; je past the call; mov $call, %eax
	u32 skip_from = s.size - 1;
	stub_add(&s, &call, sizeof call);
	stub_add_call(&s);
	s.code[skip_from - 1] = s.size - skip_from;
	u8 *rest = entry;
	while (rest < entry + JUMP_SIZE) {
		struct instruction i = decode(rest);
		if (!move(&s, &i)) return;
		rest += i.size;
	}
	stub_add_jump(&s, rest);
	stub_install(&s, entry);
}
