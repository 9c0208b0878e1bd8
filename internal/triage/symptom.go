package triage

import "spotfuzz/internal/target/symptom"

// Symptom is coarser than the class.
func (c *Crash) Symptom() symptom.Symptom {
	const page, widestRead = 4096, 64
	switch h := c.Heap; {
	case c.Class == WildRead && c.Address != nil && *c.Address%page < widestRead && *c.Address > page*page: // it has run into an unmapped page
		return symptom.Overread
	case h != nil && h.Misuse == uninitialised, c.Class == WildRead, c.Class == WildJump, c.Class == FatalSignal:
		return symptom.Wild
	case h != nil && (h.Misuse == overflow || h.Misuse == underflow) && c.Access == read, c.Class == StackOverread:
		return symptom.Overread
	case h != nil && (h.Misuse == overflow || h.Misuse == underflow), c.Class == SmashedStack, c.Class == WildWrite, c.Class == Abort && checkMessage.MatchString(c.Message):
		return symptom.Overwrite
	case c.Class == HeapMisuse:
		return symptom.Freed
	case c.Class == NullAccess && c.Access == execute:
		return symptom.NullCall
	case c.Class == NullAccess:
		return symptom.Null
	case c.Class == Abort, c.Class == IllegalInstruction, c.Class == Panic:
		return symptom.Refusal
	}
	return symptom.Other
}
