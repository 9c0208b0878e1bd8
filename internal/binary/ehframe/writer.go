package ehframe

import "encoding/binary"

// Writer builds a new .eh_frame.
type Writer struct {
	base  uint64
	bytes []byte
	cies  map[Personality]int
	fdes  Table
}

// NewWriter starts a section that will lie at base, a multiple of 4.
func NewWriter(base uint64) *Writer { return &Writer{base: base, cies: map[Personality]int{}} }

// Add appends an FDE. Calls come in address order.
func (w *Writer) Add(start, end uint64, personality Personality, lsda uint64, program []byte) {
	cie, ok := w.cies[personality]
	if !ok {
		cie = len(w.bytes)
		w.cies[personality] = cie
		w.addCIE(personality)
	}
	at := len(w.bytes)
	w.fdes = append(w.fdes, FDE{Addr: w.base + uint64(at), Start: start})
	b := binary.LittleEndian.AppendUint32(append(w.bytes, 0, 0, 0, 0), uint32(at+4-cie))
	b = binary.LittleEndian.AppendUint32(appendRelative(b, w.base, start), uint32(end-start))
	b = appendRelative(append(b, 4), w.base, lsda)
	w.finishRecord(append(b, program...), at)
}

func (w *Writer) addCIE(p Personality) {
	const relative = encPCRel | encSData4
	const factors = "\x01\x7f\x10" // code alignment 1, data alignment -1, return address in RegRIP
	at := len(w.bytes)
	b := append(w.bytes, 0, 0, 0, 0, 0, 0, 0, 0, 1)
	if p.Addr == 0 {
		b = append(b, "zLR\x00"+factors+"\x02"...)
	} else {
		enc := byte(relative)
		if p.Indirect {
			enc |= encIndirect
		}
		b = append(b, "zPLR\x00"+factors+"\x07"...)
		b = appendRelative(append(b, enc), w.base, p.Addr)
	}
	w.finishRecord(append(b, relative, relative, opDefCFA, RegRSP, 8, opOffset|RegRIP, 8), at)
}

// finishRecord pads the record that starts at b[at] and fills in its length.
func (w *Writer) finishRecord(b []byte, at int) {
	for len(b)%4 != 0 {
		b = append(b, opNop)
	}
	binary.LittleEndian.PutUint32(b[at:], uint32(len(b)-at-4))
	w.bytes = b
}

// Finish returns the section and its FDEs.
func (w *Writer) Finish() ([]byte, Table) { return append(w.bytes, 0, 0, 0, 0), w.fdes }

// HeaderSize is the size of a header for so many FDEs.
func HeaderSize(fdes int) uint64 { return 12 + 8*uint64(fdes) }

// AppendHeader appends to b, which begins at base, an .eh_frame_hdr for the
// section at frames. Its search table may lead to FDEs in any section.
func AppendHeader(b []byte, base, frames uint64, all Table) []byte {
	origin := base + uint64(len(b))
	b = appendRelative(append(b, 1, encPCRel|encSData4, encUData4, encDataRel|encSData4), base, frames)
	b = binary.LittleEndian.AppendUint32(b, uint32(len(all)))
	for i := range all {
		b = binary.LittleEndian.AppendUint32(b, uint32(all[i].Start-origin))
		b = binary.LittleEndian.AppendUint32(b, uint32(all[i].Addr-origin))
	}
	return b
}

// appendRelative appends a 4-byte PC-relative pointer to b, which begins at base.
func appendRelative(b []byte, base, target uint64) []byte {
	if target != 0 {
		target -= base + uint64(len(b))
	}
	return binary.LittleEndian.AppendUint32(b, uint32(target))
}
