package checks

import (
	"strings"

	"spotfuzz/internal/target/abi"
)

// wide marks a function on wchar_t.
const wide abi.Rule = 2 << abi.RuleUnitShift

// Argument gives a rule the position, from 1, of its format, size or block.
func Argument(position int) abi.Rule { return abi.Rule(position) << abi.RuleArgShift }

func names(groups map[abi.Rule]string) map[string]abi.Rule {
	all := map[string]abi.Rule{}
	for rule, group := range groups {
		for name := range strings.FieldsSeq(group) {
			all[name] = rule
		}
	}
	return all
}

var libraryRules = names(map[abi.Rule]string{
	abi.RuleMemcpy:         "memcpy memmove mempcpy",
	abi.RuleMemcpy | wide:  "wmemcpy wmemmove",
	abi.RuleBcopy:          "bcopy",
	abi.RuleMemset:         "memset",
	abi.RuleMemset | wide:  "wmemset",
	abi.RuleBzero:          "bzero explicit_bzero",
	abi.RuleMemcmp:         "memcmp bcmp memcmpeq",
	abi.RuleMemcmp | wide:  "wmemcmp",
	abi.RuleMemchr:         "memchr",
	abi.RuleMemrchr:        "memrchr",
	abi.RuleMemmem:         "memmem",
	abi.RuleStrlen:         "strlen strrchr rindex strdup puts fputs",
	abi.RuleStrlen | wide:  "wcslen wcsdup",
	abi.RuleStrnlen:        "strnlen strndup",
	abi.RuleStrnlen | wide: "wcsnlen",
	abi.RuleStrchr:         "strchr index strchrnul",
	abi.RuleStrcpy:         "strcpy stpcpy",
	abi.RuleStrcpy | wide:  "wcscpy",
	abi.RuleStrncpy:        "strncpy stpncpy",
	abi.RuleStrncpy | wide: "wcsncpy",
	abi.RuleStrcat:         "strcat",
	abi.RuleStrcat | wide:  "wcscat",
	abi.RuleStrncat:        "strncat",
	abi.RuleStrcmp:         "strcmp",
	abi.RuleStrncmp:        "strncmp",
	abi.RuleStrcasecmp:     "strcasecmp",
	abi.RuleStrncasecmp:    "strncasecmp",
	abi.RuleStrstr:         "strstr",
	abi.RuleStrspn:         "strspn",
	abi.RuleStrcspn:        "strcspn strpbrk",
	abi.RuleWrite:          "write pwrite pwrite64",
	abi.RuleFwrite:         "fwrite",
	abi.RuleRead:           "read pread pread64",
	abi.RuleFread:          "fread",
	abi.RuleFgets:          "fgets gets",
	abi.RuleLongjmp:        "longjmp _longjmp siglongjmp setcontext pthread_exit thrd_exit",

	abi.RulePrintf | Argument(1):   "printf",
	abi.RulePrintf | Argument(2):   "fprintf dprintf asprintf syslog",
	abi.RuleSprintf | Argument(2):  "sprintf",
	abi.RuleSnprintf | Argument(3): "snprintf",
})

// ruleOf also knows a function's variants: unlocked, with a va_list, and fortified.
func ruleOf(name string) abi.Rule {
	name, fortified := strings.CutSuffix(strings.TrimPrefix(name, "__"), "_chk")
	name = strings.TrimSuffix(name, "_unlocked")
	rule := libraryRules[name]
	if plain, list := strings.CutPrefix(name, "v"); list && strings.HasSuffix(name, "printf") && libraryRules[plain] != 0 {
		rule = libraryRules[plain] | abi.RuleList
	}
	if fortified {
		// How many more arguments come before the format, or before fread's size.
		rule += Argument(map[abi.Rule]int{abi.RulePrintf: 1, abi.RuleSprintf: 2, abi.RuleSnprintf: 2, abi.RuleFread: 1}[rule&abi.RuleKind])
	}
	return rule
}

// Fills reports whether a rule is applied again once its function has returned.
func Fills(rule abi.Rule) bool {
	kind := rule & abi.RuleKind
	return kind >= abi.RuleRead && kind <= abi.RuleSnprintf
}

// allocatorRules names an allocator's functions, with those of jemalloc's that take its blocks.
var allocatorRules = names(map[abi.Rule]string{
	abi.RuleMalloc:        "malloc",
	abi.RuleCalloc:        "calloc",
	abi.RuleRealloc:       "realloc rallocx",
	abi.RuleFree:          "free dallocx sdallocx",
	abi.RuleUsableSize:    "malloc_usable_size sallocx xallocx",
	abi.RuleMemalign:      "memalign aligned_alloc",
	abi.RulePosixMemalign: "posix_memalign",
})
