package checks

import (
	"strings"

	"spotfuzz/internal/target/abi"
)

// wide marks a function on wchar_t.
const wide abi.Rule = 2 << abi.RuleUnitShift

// Argument gives a rule the position, from 1, of its format, buffer, size or block.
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

// texts says which arguments, from 1, are strings that are read whole.
func texts(positions ...int) (rule abi.Rule) {
	for _, position := range positions {
		rule |= 1 << (abi.RuleStringsShift + position - 1)
	}
	return rule
}

// ruleOf also knows a function's variants: for a standard, for large files,
// unlocked, with a va_list, and fortified.
func ruleOf(name string) abi.Rule {
	name, fortified := strings.CutSuffix(strings.TrimPrefix(name, "__"), "_chk")
	for _, standard := range []string{"isoc99_", "isoc23_"} {
		name = strings.TrimPrefix(name, standard)
	}
	for _, variant := range []string{"_unlocked", "_2", "64"} {
		name = strings.TrimSuffix(name, variant)
	}
	rule := libraryRules[name]
	if plain, list := strings.CutPrefix(name, "v"); list && variadic(libraryRules[plain]) {
		rule = libraryRules[plain] | abi.RuleList
	}
	if fortified {
		rule += Argument(fortifiedArguments[rule&abi.RuleKind])
	}
	return rule
}

// fortifiedArguments has how many more come before the argument that a rule names.
var fortifiedArguments = map[abi.Rule]int{abi.RulePrintf: 1, abi.RuleSprintf: 2, abi.RuleSnprintf: 2, abi.RuleFread: 1, abi.RuleRecvfrom: 1}

// HasStackArguments reports whether a rule's function may take more arguments than there are registers for.
func HasStackArguments(rule abi.Rule) bool {
	return variadic(rule) || rule&^abi.RuleTail == ruleOf("__recvfrom_chk")
}

func variadic(rule abi.Rule) bool {
	kind := rule & abi.RuleKind
	return rule&abi.RuleList == 0 && (kind == abi.RulePrintf || kind >= abi.RuleScanf && kind <= abi.RuleSnprintf)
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
