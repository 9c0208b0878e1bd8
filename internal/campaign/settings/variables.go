package settings

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/campaign/dict"
	"spotfuzz/internal/target/input"
)

var (
	// A name is in capitals or, as http_proxy, has an underscore.
	variableName = regexp.MustCompile(`^([A-Z][A-Z0-9_]+|[A-Za-z][A-Za-z0-9]*_\w+)$`)
	// foreign has the variables of the loader, the C library, other runtimes, QEMU, sanitizers, fuzzers and systemd.
	foreign = regexp.MustCompile(`^((LD|LC|GLIBC|GLIBCXX|MALLOC|LIBC|MUSL|UCLIBC|RES|RESOLV|NIS|RUST|G?OMP|QEMU|AFL|SPOTFUZZ|[A-Z]{1,2}SAN|GCOV|LLVM|GMON)_.*|` +
		`LANG|LANGUAGE|(LOC|NLS|GCONV_)?PATH|TZ|TZDIR|TMPDIR|PWD|LOCALDOMAIN|HOSTALIASES|POSIXLY_CORRECT|(OUTPUT_)?CHARSET|DATEMSK|GETCONF_DIR|ARGP_HELP_FMT|` +
		`MSGVERB|SEV_LEVEL|GO(DEBUG|GC|MAXPROCS|MEMLIMIT|TRACEBACK|ROOT)|ZONEINFO|G_(DEBUG|SLICE)|OPENSSL_\w+cap|LISTEN_(PID|FDS|FDNAMES)|NOTIFY_SOCKET)$`)
	// everyday has those that say who and where the user is.
	everyday = regexp.MustCompile(`^(HOME|USER|USERNAME|LOGNAME|SHELL|HOSTNAME|TE?MP|TERM\w*|COLORTERM|COLUMNS|LINES|NO_COLOR|CLICOLOR\w*|DISPLAY|PAGER|EDITOR|VISUAL|XDG_\w+)$`)
	// ofRequest has those that a web server sets for a CGI program.
	ofRequest = regexp.MustCompile(`^((HTTP|REQUEST|CONTENT|QUERY|SERVER|REMOTE|SCRIPT|GATEWAY|PATH|AUTH|DOCUMENT)_\w+|HTTPS)$`)
)

// IsEveryday reports whether so many programs read a variable that it is not worth a word, or it is for --cgi to set.
func IsEveryday(name string) bool { return everyday.MatchString(name) || ofRequest.MatchString(name) }

// Asked lists the names that a run passes to functions. Those that its data holds are left out, since they have no end.
func Asked(lab Lab, form input.Form, in input.Input) (names []string, err error) {
	if in.Commands() == 0 { // with a setting, the run starts at the beginning
		in.Parts = form.Add(slices.Clone(in.Parts), input.Part{Kind: input.Variable, Name: strings.ToUpper(nonsense)})
	}
	calls, err := lab.Calls(in)
	seen, data := map[string]bool{strings.ToUpper(nonsense): true}, in.Flat(nil)
	for i := range calls {
		for _, side := range [][]byte{calls[i].A[:], calls[i].B[:]} {
			if first := side[0] | 0x20; first < 'a' || first > 'z' {
				continue
			}
			// A program that searches its environment by hand looks for "NAME=".
			name := strings.TrimSuffix(unix.ByteSliceToString(side), "=")
			if !seen[name] && len(name) < LongestWord && variableName.MatchString(name) && !bytes.Contains(data, []byte(name)) {
				names = append(names, name)
			}
			seen[name] = true
		}
	}
	return names, err
}

// goString matches "lea string(%rip), %rax; mov $length, %ebx", with which Go passes a constant as the first argument.
var goString = []byte{0x48, 0x8d, 0x05}

// Mentioned lists the names in capitals that the program's file holds, for where calls show none.
func (c Clues) Mentioned() (names []string) {
	const movAt, end, movToEBX = 7, 12, 0xbb
	program := c.Files[:min(len(c.Files), 1)]
	words := dict.Words(program...)
	for _, path := range program {
		image, err := elfimage.Open(path)
		if err != nil || !image.IsGo() {
			continue
		}
		for _, text := range image.Text() { // its strings have no ends, but in its code
			code := image.Slice(text.Start, text.End-text.Start)
			for at := 0; at+end <= len(code); at++ {
				if bytes.HasPrefix(code[at:], goString) && code[at+movAt] == movToEBX {
					addr := text.Start + uint64(at+movAt) + uint64(int32(binary.LittleEndian.Uint32(code[at+len(goString):])))
					words = append(words, image.Slice(addr, uint64(min(binary.LittleEndian.Uint32(code[at+movAt+1:]), LongestWord))))
				}
			}
		}
	}
	for _, word := range words {
		if name := string(word); name == strings.ToUpper(name) && variableName.MatchString(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// groupSize is how many names one run tries. Few are real, so most groups need no second look.
const groupSize = 64

// Real returns those of the names that may be varied, and change the edges that an input takes when they are set.
func Real(lab Lab, form input.Form, in input.Input, names []string) (real []string, err error) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return foreign.MatchString(name) || form.Kind == input.Request && ofRequest.MatchString(name) // no client sets those freely
	})
	for groups := slices.Collect(slices.Chunk(names, groupSize)); len(groups) > 0; groups = groups[1:] {
		switch matters, err := anyMatters(lab, form, in, groups[0]); {
		case err != nil:
			return real, err
		case matters && len(groups[0]) == 1:
			real = append(real, groups[0][0])
		case matters:
			groups = slices.AppendSeq(groups, slices.Chunk(groups[0], (len(groups[0])+3)/4))
		}
	}
	return real, nil
}

// anyMatters compares a run that has the variables with runs that have the same names misspelt, which cost a search of the
// environment just the same. A difference must repeat, since some programs never take the same edges twice.
func anyMatters(lab Lab, form input.Form, in input.Input, names []string) (bool, error) {
	const rounds = 2
	// By edge: in how many more runs with the variables than without them it was taken.
	lead := map[uint32]int{}
	for round := 1; round <= rounds; round++ {
		for _, sign := range []int{1, -1} {
			parts := slices.Clone(in.Parts)
			for _, name := range names {
				if sign < 0 {
					name = name[:len(name)-1] + string(nonsense[round])
				}
				parts = form.Add(parts, input.Part{Kind: input.Variable, Name: name, Data: []byte("1")})
			}
			r, err := lab.Run(input.Input{Parts: parts})
			if err != nil || r.Status != exec.Exited && sign < 0 {
				return false, err
			}
			for _, hit := range r.Hits {
				lead[hit.Edge] += sign
			}
		}
		differs := false
		for _, n := range lead {
			differs = differs || n == round || n == -round
		}
		if !differs {
			return false, nil
		}
	}
	return true, nil
}

// LearnVariables adds the real ones among some names that go with an input. A name that has made no
// difference may make one to another input, so it is tried again, ever less often.
func (s *Survey) LearnVariables(in input.Input, names []string) error {
	names = slices.DeleteFunc(names, func(name string) bool {
		s.Sightings[name]++
		return s.find(input.Variable, name) != nil || bits.OnesCount(uint(s.Sightings[name])) > 1
	})
	real, err := Real(s.lab, s.form, in, names)
	on := *s
	on.seed, on.tellsApart = in, false
	for _, name := range real {
		k := s.knob(input.Variable, name)
		k.Works = true // if only for other values
		var first outcome
		if err == nil {
			first, err = on.try(k.part("1"))
		}
		if on.exitCode = first.ExitCode; err == nil {
			err = on.tryValues(k, nil, first)
		}
	}
	return err
}
