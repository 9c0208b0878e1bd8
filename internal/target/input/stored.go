package input

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// An input is stored in the plainest of three ways that holds it, since other fuzzers can read the first two:
//
//   - One main part is stored as it is.
//   - A list of main parts is in AFLNet's replayable form: each follows its length, as 32 bits in little-endian order.
//   - Any other is this line, and then for each part its kind, a NUL, its name, a NUL, such a length, and its bytes.
const (
	// Mark is how such a file starts, in any version.
	Mark       = "spotfuzz parts "
	header     = Mark + "1\n"
	lengthSize = 4
)

// MaxOverhead is how much longer than its Size a stored input can be. No kind has over 16 letters.
const MaxOverhead = len(header) + (MaxExtras+1)*(16+MaxName+2+lengthSize)

// StoredLimit is how long a stored input can be whose Size is within limit.
func (f Form) StoredLimit(limit int) int {
	switch {
	case f.List: // one name gives every part a record
		return limit + limit/lengthSize*len(f.Kind+"\x00\x00") + MaxOverhead
	case len(f.Extras) == 0 && !f.Beside:
		return limit
	}
	return limit + MaxOverhead
}

// Parse reads a stored input, whose memory the parts share. It reuses room for the list of them. Any bytes
// are an input of the form: a part that is cut short is what there is of it, a length that is cut short is
// ignored, a missing file is empty, and an extra part that the form does not take is left out.
func (f Form) Parse(room []Part, stored []byte) Input {
	room = room[:0]
	if records, ok := bytes.CutPrefix(stored, []byte(header)); ok {
		return f.parseRecords(room, records)
	}
	if !f.List {
		for _, name := range f.Files {
			room = append(room, Part{File, name, stored})
		}
		return Input{append(room, Part{f.Kind, f.Name, stored})}
	}
	for len(stored) >= lengthSize {
		var data []byte
		data, stored = cutSized(stored)
		room = append(room, Part{Kind: f.Kind, Data: data})
	}
	return Input{room}
}

func (f Form) parseRecords(parts []Part, records []byte) Input {
	var main []Part
	for part, isLast := range readRecords(records) {
		if f.isMain(part, isLast) {
			part.Kind = f.Kind
			main = append(main, part)
		} else if f.takesPart(part) && len(parts) < MaxExtras-len(f.Files) && (part.Kind != File || !slices.ContainsFunc(parts, part.IsLike)) {
			parts = append(parts, part)
		}
	}
	for _, name := range f.Files {
		if !slices.ContainsFunc(parts, Part{Kind: File, Name: name}.IsLike) {
			parts = append(parts, Part{Kind: File, Name: name})
		}
	}
	slices.SortStableFunc(parts, func(a, b Part) int { return f.rank(a) - f.rank(b) })
	if !f.List {
		main = append(main, Part{Kind: f.Kind})[:1]
		main[0].Name = f.Name
	}
	return Input{append(parts, main...)}
}

// isMain does not go by the kind, since the same bytes may have come by a file once and by stdin later. Nor does it go by the ending.
func (f Form) isMain(p Part, isLast bool) bool {
	unnamed := p.Name == "" || isLast && strings.HasPrefix(p.Name, MainName+".") && !f.Needs(p)
	return !p.Kind.IsSetting() && (unnamed || p.Kind == f.Kind && (f.List || p.Name == f.Name))
}

// Ending returns that of the main file of a stored input, if it tells one.
func Ending(stored []byte) string {
	if records, ok := bytes.CutPrefix(stored, []byte(header)); ok {
		for part, isLast := range readRecords(records) {
			if ending, ok := strings.CutPrefix(part.Name, MainName+"."); ok && isLast && IsFileName(part.Name) {
				return ending
			}
		}
	}
	return ""
}

func (f Form) takesPart(extra Part) bool {
	return f.Takes(extra.Kind) && len(extra.Name) <= MaxName && (extra.Kind != File || f.Needs(extra) || f.Beside && IsFileName(extra.Name))
}

// Check says why Parse would not give all that a stored input holds, or would make up a named file.
func (f Form) Check(stored []byte) error {
	records, ok := bytes.CutPrefix(stored, []byte(header))
	if !ok && bytes.HasPrefix(stored, []byte(Mark)) {
		return fmt.Errorf("it is in a newer format than %q; use the release that wrote it", header[:len(header)-1])
	} else if !ok {
		return nil
	}
	var names []string
	hasMain := f.List
	for part, isLast := range readRecords(records) {
		if f.isMain(part, isLast) {
			hasMain = true
		} else if !f.takesPart(part) {
			return UntakenError{part}
		} else if part.Kind == File {
			names = append(names, part.Name)
		}
	}
	for _, name := range f.Files {
		if !slices.Contains(names, name) {
			return fmt.Errorf("it lacks the file %q, which this command names", name)
		}
	}
	if !hasMain && len(names) > 0 {
		return fmt.Errorf("it has the files %.255q, and none for this command's %s", names, cmp.Or(f.Name, "@@"))
	}
	return nil
}

// UntakenError is for a stored part that a form does not take.
type UntakenError struct{ Part Part }

func (e UntakenError) Error() string {
	return fmt.Sprintf("it has the %.16s %.255q, which this command does not give the program", e.Part.Kind, e.Part.Name)
}

// readRecords also tells whether a part is the last.
func readRecords(records []byte) iter.Seq2[Part, bool] {
	return func(yield func(Part, bool) bool) {
		for {
			fields := bytes.SplitN(records, []byte{0}, 3)
			if len(fields) < 3 || len(fields[2]) < lengthSize {
				return
			}
			part := Part{Kind: Kind(fields[0]), Name: string(fields[1])}
			if part.Data, records = cutSized(fields[2]); !yield(part, len(records) == 0) {
				return
			}
		}
	}
}

func cutSized(stored []byte) (data, rest []byte) {
	body := stored[lengthSize:]
	size := min(int(binary.LittleEndian.Uint32(stored)), len(body))
	return body[:size:size], body[size:]
}

// Exact reports whether stored is just what Append writes for some input, with nothing cut short.
func (f Form) Exact(stored []byte) bool { return bytes.Equal(f.Bytes(f.Parse(nil, stored)), stored) }

// Bytes returns the stored form of an input, which may share its memory.
func (f Form) Bytes(in Input) []byte {
	if !f.List && len(in.Parts) == 1 && f.IsPlain(in) {
		return in.Parts[0].Data
	}
	return f.Append(make([]byte, 0, f.Size(in)), in)
}

// Append appends the stored form of an input to dst.
func (f Form) Append(dst []byte, in Input) []byte {
	if f.IsPlain(in) {
		return f.AppendPlain(dst, in.Parts)
	}
	return AppendRecords(append(dst, header...), in.Parts)
}

// IsPlain reports whether an input is stored in one of the first two ways.
func (f Form) IsPlain(in Input) bool {
	if f.List {
		return !slices.ContainsFunc(in.Parts, func(p Part) bool { return p.Kind != f.Kind || p.Name != "" })
	}
	return len(in.Parts) == 0 || len(in.Parts) == 1 && !bytes.HasPrefix(in.Parts[0].Data, []byte(Mark))
}

// AppendPlain appends main parts to dst as the first two ways have them.
func (f Form) AppendPlain(dst []byte, main []Part) []byte {
	for _, part := range main {
		if f.List {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(len(part.Data)))
		}
		dst = append(dst, part.Data...)
	}
	return dst
}

// AppendRecords appends parts to dst as the third way has them.
func AppendRecords(dst []byte, parts []Part) []byte {
	for _, part := range parts {
		dst = append(append(dst, part.Kind...), 0)
		dst = append(append(dst, part.Name...), 0)
		dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(part.Data))), part.Data...)
	}
	return dst
}
