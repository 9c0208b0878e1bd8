package input

// Kind says how a part reaches the program. Stored inputs have these words.
type Kind string

// The kinds of part that are data for the program to read.
const (
	File     Kind = "file"
	Stdin    Kind = "stdin"
	Argument Kind = "argument"
	Message  Kind = "message"
	// Request is one of HTTP, for a CGI program.
	Request Kind = "request"
)

// The kinds of part that are settings: they say under what conditions the program runs.
// A setting that has no bytes is all in its name, and no byte mutator touches it.
const (
	// Option is some words of the command line. Its name has them, with a space between each two and "@@" for its bytes.
	Option Kind = "option"
	// Variable is one of the environment, by its name.
	Variable Kind = "variable"
	// Call is a piece of the text of a library's calls, which package calllist reads.
	Call Kind = "call"
	// Fault is a call that fails, and Order a place at which threads switch.
	Fault Kind = "fault"
	Order Kind = "order"
)

// IsSetting reports whether a kind is one of those.
func (k Kind) IsSetting() bool {
	return k == Option || k == Variable || k == Call || k == Fault || k == Order
}

// Settings is how many parts at an input's start are settings. It has no others.
func (in Input) Settings() (n int) {
	for n < len(in.Parts) && in.Parts[n].Kind.IsSetting() {
		n++
	}
	return n
}

// Commands is how many of those are options, variables or calls, which make up the program's command. They come first.
func (in Input) Commands() (n int) {
	for n < len(in.Parts) && (in.Parts[n].Kind == Option || in.Parts[n].Kind == Variable || in.Parts[n].Kind == Call) {
		n++
	}
	return n
}

// TakesCommands reports whether an input may have such parts.
func (f Form) TakesCommands() bool { return f.Takes(Option) || f.Takes(Variable) || f.Takes(Call) }

// Has reports whether an input has a part of some kind.
func (in Input) Has(kind Kind) bool {
	for _, part := range in.Parts {
		if part.Kind == kind {
			return true
		}
	}
	return false
}

// StartsEarly reports whether an input may have parts that act during the program's start-up. Runs that keep those skip it.
func (f Form) StartsEarly() bool { return f.TakesCommands() || f.Takes(Fault) }
