package triage

// Severity says how much harm an input that triggers a bug could do. It goes by
// the kind of fault alone, and is no proof either way that the bug can be exploited.
type Severity string

// The severities, from the worst down.
const (
	Critical Severity = "critical"
	High     Severity = "high"
	Medium   Severity = "medium"
	Low      Severity = "low"
)

func (c *Crash) rate() (Severity, string) {
	if c.Heap != nil {
		return c.Heap.rate(c.Access)
	}
	switch c.Class {
	case WildJump:
		return Critical, "control passes to an address that is not code, so the input may choose what runs"
	case CommandInjection:
		return Critical, "the input makes a shell run a command of its choice"
	case PathTraversal:
		return High, "the input leads a path out of its folder, to any file that the program may " + c.Breakout.Use
	case SmashedStack:
		return Critical, "a write runs out of a stack frame, towards the return address"
	case WildWrite:
		return High, "it writes through a bad pointer, and with another address would corrupt memory"
	case HeapMisuse:
		return High, "the allocator found its own records corrupt, or a block freed wrongly"
	case WildRead:
		return Medium, "it reads through a bad pointer, and with another address could disclose memory"
	case StackOverread:
		return Medium, "it reads past a stack frame, and can disclose the stack protector's secret and addresses"
	case IllegalInstruction, FatalSignal:
		return Medium, "the signal may come from a deliberate trap, or from corrupt control flow"
	case NullAccess:
		return Low, "the lowest addresses are never mapped, so it only ends the program"
	case Panic:
		return Low, "it " + c.Ending + ", and no memory is seen to be harmed"
	case StackExhaustion:
		return Low, "the stack runs into its guard, which only ends the program"
	}
	return Low, "it ends the program, and no memory is seen to be harmed"
}

func (h *Heap) rate(access string) (Severity, string) {
	switch {
	case h.Misuse == uninitialised:
		return Medium, "memory that was never written decides a branch, so earlier contents of the heap steer the program or show through"
	case h.Misuse == doubleFree || h.Misuse == invalidFree:
		return High, "a wrong free corrupts the allocator, which can then hand one block out twice"
	case h.Misuse == useAfterFree:
		return High, "the freed block can be reused for data that the input chooses"
	case access == read:
		return Medium, "it reads outside a heap block, and can disclose what lies beside it"
	}
	return High, "it writes outside a heap block, and corrupts what lies beside it"
}
