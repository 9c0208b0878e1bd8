package emit

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"
	"sort"

	"spotfuzz/internal/binary/ehframe"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/inject"
	"spotfuzz/rewrite/internal/cfg"
)

// unwind is what lets a function's copy be unwound. Its offsets are within the copy.
type unwind struct {
	program []byte
	sites   []ehframe.CallSite // their landing pads are still the original's
	runs    []run
	returns []target.CallReturn
}

// run is a stretch of Go code that is copied byte for byte.
type run struct {
	original     uint64
	offset, size uint32
}

// eachSpan yields the spans, each with its offset and size.
func (w *writer) eachSpan(visit func(s *span, offset, size uint32)) {
	for i := range w.spans {
		end := w.here()
		if i+1 < len(w.spans) {
			end = w.spans[i+1].point
		}
		offset := w.offset(w.spans[i].point)
		visit(&w.spans[i], offset, w.offset(end)-offset)
	}
}

func (w *writer) describeFrames() {
	for _, r := range w.returns {
		w.unit.returns = append(w.unit.returns, target.CallReturn{Moved: w.offset(r.point), Original: uint32(r.origin - w.Graph.Image.Base())})
	}
	if w.f.Go {
		w.describeRuns()
	}
	if w.f.FDE != nil {
		w.describeRows()
	}
	if w.f.LSDA != nil {
		w.describeSites()
	}
}

func (w *writer) describeRuns() {
	w.eachSpan(func(s *span, offset, size uint32) {
		if s.copied {
			w.unit.runs = append(w.unit.runs, run{s.origin, offset, size})
		}
	})
}

// describeRows gives each span the rules of the original code that it stands for.
func (w *writer) describeRows() {
	_ = w.frame.Evaluate(w.f.FDE) // functions for which it fails are not moved
	rows, p := w.frame.Rows, ehframe.NewProgram()
	current, pushed := -1, int32(0)
	w.eachSpan(func(s *span, offset, size uint32) {
		if size == 0 {
			return
		}
		if i := w.frame.RowIndex(s.origin); i != current || s.pushed != pushed {
			current, pushed = i, s.pushed
			p.Set(offset, &rows[i], w.frame.Expressions, pushed)
		}
		for s.copied && current+1 < len(rows) && rows[current+1].Addr < s.origin+uint64(size) {
			current++
			p.Set(offset+uint32(rows[current].Addr-s.origin), &rows[current], w.frame.Expressions, 0)
		}
	})
	w.unit.program = p.Bytes()
}

// describeSites does the same for the exception table's call sites.
func (w *writer) describeSites() {
	old := w.f.LSDA.Sites
	w.eachSpan(func(s *span, offset, size uint32) {
		end := s.origin + 1
		if s.copied {
			end = s.origin + uint64(size)
		}
		first := sort.Search(len(old), func(i int) bool { return old[i].End > s.origin })
		for _, site := range old[first:] {
			if site.Start >= end || size == 0 {
				break
			}
			from, to := uint64(0), uint64(size)
			if s.copied {
				from, to = max(site.Start, s.origin)-s.origin, min(site.End, end)-s.origin
			}
			site.Start, site.End = uint64(offset)+from, uint64(offset)+to
			w.addSite(site)
		}
	})
}

func (w *writer) addSite(site ehframe.CallSite) {
	if n := len(w.unit.sites); n > 0 {
		if last := &w.unit.sites[n-1]; last.End == site.Start && last.LandingPad == site.LandingPad && last.Action == site.Action {
			last.End = site.End
			return
		}
	}
	w.unit.sites = append(w.unit.sites, site)
}

// appendUnwindTables writes the exception tables, .eh_frame and its header, and
// returns the program header for that. The runtime will follow on the next page.
func (m *module) appendUnwindTables(helpers inject.Blob, helpersAddr uint64, runtime inject.Blob) (elfimage.Header, error) {
	functions := m.Graph.Functions
	tables := make([]uint64, len(functions))
	for i := range functions {
		if u := &m.units[i]; functions[i].LSDA != nil {
			for j := range u.sites {
				site := &u.sites[j]
				site.Start, site.End = u.addr+site.Start, u.addr+site.End
				if pad := m.Graph.BlockAt(site.LandingPad); pad != cfg.None && site.LandingPad != 0 {
					site.LandingPad = m.entryAddr(pad)
				}
			}
			tables[i] = m.end()
			m.out = functions[i].LSDA.Append(m.out, m.base, u.addr, u.sites)
		}
	}
	m.align(8)
	frames := ehframe.NewWriter(m.end())
	for i := range functions {
		if u := &m.units[i]; functions[i].FDE != nil {
			frames.Add(u.addr, u.addr+uint64(len(u.code)), functions[i].FDE.CIE.Personality, tables[i], u.program)
		}
	}
	data, added := frames.Finish()
	section := m.end()
	m.out = append(m.out, data...)

	before, err := blobFrames(helpers, helpersAddr)
	after, otherErr := blobFrames(runtime, abi.PageSize) // only to count them
	header := elfimage.Header{Type: elf.PT_GNU_EH_FRAME, Addr: m.end()}
	header.Size = ehframe.HeaderSize(len(m.Graph.Frames) + len(before) + len(added) + len(after))
	after, _ = blobFrames(runtime, (header.Addr+header.Size+abi.PageSize-1)&^(abi.PageSize-1))
	m.out = ehframe.AppendHeader(m.out, m.base, section, slices.Concat(m.Graph.Frames, before, added, after))
	return header, errors.Join(err, otherErr)
}

// placedBlob is a blob as memory.
type placedBlob struct {
	text []byte
	addr uint64
}

func (placedBlob) Format() (binary.ByteOrder, int) { return binary.LittleEndian, 8 }

func (b placedBlob) At(addr uint64) []byte { return b.text[min(addr-b.addr, uint64(len(b.text))):] }

func blobFrames(blob inject.Blob, addr uint64) (ehframe.Table, error) {
	return ehframe.Parse(placedBlob{blob.Text, addr}, addr+uint64(blob.Frames), uint64(len(blob.Text)-blob.Frames))
}
