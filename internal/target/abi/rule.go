package abi

// Rule says how a function or a string instruction uses its arguments.
type Rule uint32

// The rules, in the low byte. Each is named after its best-known function.
const (
	// RuleOpen reads nothing but the strings that the rule's bits name.
	RuleOpen Rule = iota + 1
	RuleMemcpy
	RuleBcopy
	RuleMemccpy
	RuleMemset
	RuleBzero
	RuleMemcmp
	RuleMemchr
	RuleMemrchr
	RuleMemmem
	RuleStrlen
	RuleStrnlen
	RuleStrchr
	RuleStrcpy
	RuleStrncpy
	RuleStrlcpy
	RuleStrcat
	RuleStrncat
	RuleStrlcat
	RuleStrcmp
	RuleStrncmp
	RuleStrcasecmp
	RuleStrncasecmp
	RuleStrstr
	RuleStrcasestr
	RuleStrspn
	RuleStrcspn
	RuleStrtok
	RuleStrsep
	RuleStrtol
	// Input and output.
	RuleWrite
	RuleFwrite
	RuleWritev
	RuleSendmsg
	RuleSendmmsg
	RuleSetvbuf
	RulePrintf
	// These fill a buffer, by how much their result says.
	RuleRead
	RuleFread
	RuleFgets
	RuleStrftime
	RuleGethostname
	RuleReadv
	RuleRecvfrom
	RuleAccept
	RuleRecvmsg
	RuleRecvmmsg
	RuleScanf
	RuleSprintf
	RuleSnprintf
	// The string instructions.
	RuleMovs
	RuleCmps
	RuleStos
	RuleLods
	RuleScas
	// RuleLongjmp comes before frames are left without returning, and RuleLanded after.
	RuleLongjmp
	RuleLanded
	// The hooks of an allocator that is linked into the program.
	RuleMalloc
	RuleCalloc
	RuleRealloc
	RuleFree
	RuleUsableSize
	RuleMemalign
	RulePosixMemalign
	RuleOwnAlloc
	RuleOwnFree
)

// Where a rule has its numbers.
const (
	RuleUnitShift    = 8  // 2 bits: the size of an element, as a power of two
	RuleArgShift     = 10 // 3 bits: which argument, from 1, is the format, the buffer, the size or the block
	RuleStringsShift = 18 // 6 bits: the arguments that are strings, and are read whole
)

// A rule's kind, and its other bits.
const (
	RuleKind Rule = 0xff
	// RuleList says that a va_list follows the format.
	RuleList Rule = 1 << 13
	// RuleTail says that the function is jumped to, so a return address is on the stack.
	RuleTail Rule = 1 << 14
	// RuleAfter says that the function has returned.
	RuleAfter Rule = 1 << 15
	// RuleRep and RuleRepNE are a string instruction's prefix.
	RuleRep   Rule = 1 << 16
	RuleRepNE Rule = 1 << 17
)
