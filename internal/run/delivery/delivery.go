// Package delivery gets an input to a program. It has one file for each kind of part, and only
// those files know how an input arrives. The launcher, the simulated kernel and the scripts that
// we export each do what a Delivery says, so that all three give a program the same.
package delivery

import (
	"path/filepath"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery/dialogs"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/marks"
)

// kinds has a function for each kind of main part. The first that suits a program changes what it must of the defaults.
var kinds = []func(exec.Program, *Delivery) (suits bool){
	asRequest,
	asMessages,
	asArgument,
	onStdin,
	asFile,
}

// extras has a function for each group of extra parts, in the order that an input has them.
var extras = []func(exec.Program, *Delivery){
	withSettings,
	withFiles,
	withCalls,
}

// Delivery is the way in which one program takes its input.
type Delivery struct {
	Form input.Form
	// Err says why the program's settings do not go together.
	Err error
	// Blank is the seed of a campaign that was given none, and BlankName its name.
	Blank     input.Input
	BlankName string
	// Samples, if there are any, are better seeds for it than files are.
	Samples []Sample
	// Check, if set, says why a user's main part is not what it should be. It is delivered all the same.
	Check func(main []byte) error
	// clean, if set, rewrites a main part in the usual form, in which it gives the program the same.
	clean func(main []byte) []byte
	// MaxSize is the most of an input that can reach the program.
	MaxSize int
	// Import, if set, completes a reader that makes stored inputs of the files that users have. Other files are inputs as they are.
	Import func(dialogs.Reader) dialogs.Reader

	// Named is set if the command line says where the input goes. Otherwise that is found by watching the program.
	Named bool
	// Early is set if the input reaches the arguments or the environment, so that each run begins with the program's start-up.
	Early bool
	// Serves is set if the program outlives its input, so that its exit says nothing of that.
	Serves bool
	// Unread is what to say of a program that never reads the input's file. It is zero if it need not.
	Unread Complaint

	// FileName is the last part of the path of the input's file, and FixedPath all of it if the program has chosen.
	FileName, FixedPath string
	// TakesEnding is set if that name is ours to choose, and so ends as -e says.
	TakesEnding bool
	// Stem is set for a FixedPath. The extra files whose names start so are shown in its folder too, where others are the user's own.
	Stem string
	// Names are the files that the command names.
	Names []string
	// Contents is what the main file holds.
	Contents func(input.Input) []byte
	Stdin    Stdin
	// Word is what "@@" stands for.
	Word func(in input.Input, path string) string
	// variables, if set, returns those that the main part becomes.
	variables func(main []byte) []string
	// placed has the keys of the variables that hold a mark, which no setting replaces.
	placed []string
	// Code, if set, returns what a library's driver reads in abi.CallsFile. Only one goroutine may use it.
	Code func(input.Input) []byte
	// Peer, if set, holds a conversation with each process on the real kernel.
	Peer *Peer

	// Counters is the room that the simulated kernel needs in the map, for feedback of its own.
	Counters int
	// Simulate tells that kernel what it needs beyond the input's path. The Counters start at first,
	// which is 0 in a build that has no map. It returns the part of them that is used.
	Simulate func(shared *abi.Shared, scratch string, first uint32) []abi.Span
	// Unawaited is what to say of a program that does not come to wait for its input there. It is empty if it need not.
	Unawaited string

	// Shell says how a script delivers the stored input in a file, of which it has put a copy at place. Both are words for a shell.
	Shell func(file, place string) Shell
}

// Sample is a seed, with its name.
type Sample struct {
	Name  string
	Input input.Input
}

// Complaint names a cause and its fix.
type Complaint struct{ Cause, Fix string }

// Stdin is what a program finds there.
type Stdin uint8

// The kinds of stdin.
const (
	Empty     Stdin = iota
	InputFile       // the input's file
	Silent          // a pipe on which nothing ever comes
)

// Shell is the part of a script that delivers an input.
type Shell struct {
	// Variable, if set, is an assignment that must come first.
	Variable string
	// Word is what "@@" stands for.
	Word string
	// Helper, if set, makes a Python program that delivers the input. StartHelper starts it, given as $0, before the program.
	Helper      func(input.Input) ([]byte, error)
	StartHelper string
	// Wraps says that the Helper executes the program itself. After --start it takes the words that env would.
	Wraps bool
	// About says how the input arrives, in Markdown that leads up to the command line.
	About string
}

// HelperName is what a Shell's Helper is called in an export.
const HelperName = "send.py"

// For returns a program's delivery.
func For(p exec.Program) Delivery {
	d := Delivery{
		BlankName: "space", MaxSize: input.MaxSize, FileName: input.MainName, FixedPath: p.InputPath,
		Named:    p.InputPath != "" || len(marks.Names(Marked(p)...)) > 0,
		Contents: mainPart,
		Word:     func(_ input.Input, path string) string { return path },
		Simulate: func(*abi.Shared, string, uint32) []abi.Span { return nil },
		Shell:    func(_, place string) Shell { return Shell{Word: place, About: aboutCommand} },
	}
	if p.InputPath != "" {
		d.FileName = filepath.Base(p.InputPath)
	} else if p.InputExt != "" {
		d.FileName += "." + p.InputExt
	}
	for _, kind := range kinds {
		if kind(p, &d) {
			break
		}
	}
	for _, add := range extras {
		add(p, &d)
	}
	for i, sample := range d.Samples { // the form is complete only now
		d.Samples[i].Input = d.Form.Of(mainPart(sample.Input))
	}
	if len(d.Samples) > 0 {
		d.Blank, d.BlankName = d.Samples[0].Input, d.Samples[0].Name
	} else if d.Blank.Parts == nil {
		d.Blank = d.Form.Of([]byte(" ")) // as in the paper
	}
	if p.OpenStdin {
		d.Stdin = Silent
	}
	return d
}

const aboutCommand = "The command is as follows, where `@@` stands for the input; without one, it is on stdin."

// Parse reads a stored input, whose memory the parts share.
func (d Delivery) Parse(stored []byte) input.Input { return d.Form.Parse(nil, stored) }

// Clean returns an input that gives the program the same, and that other tools can read too. It is for one that has been shrunk.
func (d Delivery) Clean(in input.Input) input.Input {
	if d.clean == nil {
		return in
	}
	return in.With(len(in.Parts)-1, d.clean(mainPart(in)))
}

// IsItsFile reports whether an input is stored as just what its file holds.
func (d Delivery) IsItsFile(in input.Input) bool {
	return d.Form.IsPlain(in) && d.Form.Kind != input.Request
}

func mainPart(in input.Input) []byte {
	if len(in.Parts) == 0 {
		return nil
	}
	return in.Parts[len(in.Parts)-1].Data
}

// Without returns a program that is to be given no input, as when it only lists its libraries.
func Without(p exec.Program) exec.Program {
	p.InputPath, p.InputArg, p.CGI, p.Socket, p.Vary, p.Library = "", false, false, "", nil, ""
	return p
}
