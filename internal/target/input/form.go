package input

import (
	"slices"
	"strings"
)

// Form says which inputs a program takes. An input ends with its main part, or a list of
// them. Before that it may have extra parts, each with a name: settings, and more files.
type Form struct {
	// Kind and Name are those of the main parts. Only a file whose name or ending the command gives has a name.
	Kind Kind
	Name string
	// List is set if an input has any number of main parts, and not exactly one.
	List bool
	// Extras has the kinds of extra part, in the order that an input has them. Settings come first.
	Extras []Kind
	// Files names the extra files that every input has.
	Files []string
	// Beside is set if an input may have any other files too, which lie beside those.
	Beside bool
}

// MainName is the name of a main file that the command does not name, up to its ending.
const MainName = "input"

// IsFileName reports whether a file part can have a name, which must not lead out of its folder.
func IsFileName(name string) bool {
	return name != "" && name != "." && name != ".." && len(name) <= MaxName && !strings.ContainsAny(name, "/\x00")
}

// The limits on an input's extra parts, which are far above what a command line or a schedule of threads needs.
const (
	MaxExtras = 256
	MaxName   = 255
)

// Of makes an input with these main parts. Each of the Files gets the first one's bytes.
func (f Form) Of(parts ...[]byte) (in Input) {
	for _, name := range f.Files {
		in.Parts = append(in.Parts, Part{File, name, parts[0]})
	}
	for _, data := range parts {
		in.Parts = append(in.Parts, Part{f.Kind, f.Name, data})
	}
	return in
}

// IsRemote reports whether the inputs come from a peer on a network.
func (f Form) IsRemote() bool { return f.Kind == Message || f.Kind == Request }

// CountExtras is how many parts come before the main ones.
func (f Form) CountExtras(in Input) (n int) {
	if !f.List {
		return max(len(in.Parts)-1, 0)
	}
	for n < len(in.Parts) && in.Parts[n].Kind != f.Kind {
		n++
	}
	return n
}

// Main returns an input without its extra parts.
func (f Form) Main(in Input) Input { return Input{in.Parts[f.CountExtras(in):]} }

// Takes reports whether an input may have extra parts of a kind.
func (f Form) Takes(kind Kind) bool {
	return slices.Contains(f.Extras, kind) || kind == File && f.Beside
}

// Needs reports whether every input has such a part, or it is one of calls, which mean something else without it.
func (f Form) Needs(p Part) bool {
	return !f.List && p.Kind == f.Kind && p.Name == f.Name || p.Kind == File && slices.Contains(f.Files, p.Name) || p.Kind == Call
}

// IsBeside reports whether a part is a file that an input need not have.
func (f Form) IsBeside(p Part) bool { return p.Kind == File && !f.Needs(p) }

// WithoutBeside returns an input that has no such files, and shares only the bytes of the other parts.
func (f Form) WithoutBeside(in Input) Input {
	return Input{slices.DeleteFunc(slices.Clone(in.Parts), f.IsBeside)}
}

// Add puts an extra part after the others of its kind, in place if there is room.
// It leaves the list as it is if the part would be over a limit.
func (f Form) Add(parts []Part, extra Part) []Part {
	at := f.CountExtras(Input{parts})
	if at >= MaxExtras || len(extra.Name) > MaxName {
		return parts
	}
	for at > 0 && f.rank(parts[at-1]) > f.rank(extra) {
		at--
	}
	return slices.Insert(parts, at, extra)
}

func (f Form) rank(extra Part) int {
	if extra.Kind == File {
		return len(f.Extras)
	}
	return slices.Index(f.Extras, extra.Kind)
}

// Size is what limits on an input's length count: its bytes, and the length and name that each part of a list is stored with.
func (f Form) Size(in Input) (size int) {
	for _, part := range in.Parts {
		size += f.overhead(part) + len(part.Data)
	}
	return size
}

// Cut shortens an input, in place, so that its Size is at most limit. The part
// that reaches the limit is cut there. A list ends with it, and other parts are emptied.
func (f Form) Cut(in Input, limit int) Input {
	for i := range in.Parts {
		part := &in.Parts[i]
		if limit -= f.overhead(*part); f.overhead(*part) > 0 && limit < min(len(part.Data), 1) {
			return Input{in.Parts[:i]}
		}
		part.Data = part.Data[:min(len(part.Data), limit)]
		limit -= len(part.Data)
	}
	return in
}

func (f Form) overhead(p Part) int {
	if f.List && p.Kind == f.Kind {
		return lengthSize + len(p.Name)
	}
	return 0
}
