package ehframe

import "encoding/binary"

// EntryRow holds the rules at a function's first instruction.
var EntryRow = Row{CFA: CFA{Reg: RegRSP, Offset: 8}, Rules: [Registers]Rule{RegRIP: {AtOffset, -8}}}

// Program builds the call frame instructions of a new FDE, for a CIE of Writer's.
type Program struct {
	bytes []byte
	at    uint32
	row   Row
}

// NewProgram starts a program in the state of EntryRow.
func NewProgram() *Program { return &Program{row: EntryRow} }

// Bytes returns the instructions so far.
func (p *Program) Bytes() []byte { return p.bytes }

// Set puts row in force from offset on, in code that has moved the stack
// pointer down by a further pushed bytes. Offsets must not decrease.
func (p *Program) Set(offset uint32, row *Row, expressions [][]byte, pushed int32) {
	cfa := row.CFA
	if !cfa.IsExpression && cfa.Reg == RegRSP {
		cfa.Offset += pushed
	}
	if cfa != p.row.CFA {
		p.advance(offset)
		p.setCFA(cfa, expressions)
	}
	if row.ArgsSize != p.row.ArgsSize {
		p.advance(offset)
		p.bytes = binary.AppendUvarint(append(p.bytes, opArgsSize), uint64(row.ArgsSize))
		p.row.ArgsSize = row.ArgsSize
	}
	if row.Rules == p.row.Rules {
		return
	}
	p.advance(offset)
	for reg, rule := range row.Rules {
		if rule != p.row.Rules[reg] {
			p.setRule(byte(reg), rule, expressions)
		}
	}
}

func (p *Program) advance(offset uint32) {
	switch delta := offset - p.at; {
	case delta == 0:
	case delta < 0x40:
		p.bytes = append(p.bytes, opAdvance|byte(delta))
	case delta < 0x100:
		p.bytes = append(p.bytes, opAdvance1, byte(delta))
	default:
		p.bytes = binary.LittleEndian.AppendUint32(append(p.bytes, opAdvance4), delta)
	}
	p.at = offset
}

// Writer's CIEs have a data alignment of -1, so a factored offset is the offset negated.
func (p *Program) setCFA(cfa CFA, expressions [][]byte) {
	switch old := p.row.CFA; {
	case cfa.IsExpression:
		p.bytes = appendBlock(append(p.bytes, opDefCFAExpression), expressions[cfa.Offset])
	case !old.IsExpression && old.Reg == cfa.Reg && cfa.Offset >= 0:
		p.bytes = binary.AppendUvarint(append(p.bytes, opDefCFAOffset), uint64(cfa.Offset))
	default:
		p.bytes = appendSLEB(append(p.bytes, opDefCFASigned, cfa.Reg), -int64(cfa.Offset))
	}
	p.row.CFA = cfa
}

func (p *Program) setRule(reg byte, rule Rule, expressions [][]byte) {
	b := p.bytes
	switch rule.Kind {
	case Unchanged:
		b = append(b, opSameValue, reg)
	case Undefined:
		b = append(b, opUndefined, reg)
	case AtOffset:
		b = appendSLEB(append(b, opOffsetExtendedSigned, reg), -int64(rule.Value))
	case IsOffset:
		b = appendSLEB(append(b, opValOffsetSigned, reg), -int64(rule.Value))
	case InRegister:
		b = binary.AppendUvarint(append(b, opRegister, reg), uint64(rule.Value))
	case AtExpression:
		b = appendBlock(append(b, opExpression, reg), expressions[rule.Value])
	case IsExpression:
		b = appendBlock(append(b, opValExpression, reg), expressions[rule.Value])
	}
	p.bytes, p.row.Rules[reg] = b, rule
}

func appendBlock(b, block []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(block))), block...)
}

func appendSLEB(b []byte, v int64) []byte {
	for v < -0x40 || v >= 0x40 {
		b, v = append(b, byte(v)|0x80), v>>7
	}
	return append(b, byte(v)&0x7f)
}
