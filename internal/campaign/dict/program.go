package dict

import (
	"bytes"
	"debug/elf"
	"iter"
	"slices"

	"spotfuzz/internal/binary/elfimage"
)

// maxWords keeps a huge program's strings from drowning each other: each is
// then still drawn about once in 20,000 runs.
const maxWords = 4096

// Words returns the strings of ELF files that look like keywords, not messages.
// The files share the limit equally. One that cannot be read has none.
func Words(paths ...string) (words [][]byte) {
	for _, path := range paths {
		image, err := elfimage.OpenAny(path)
		if err != nil {
			continue
		}
		var own [][]byte
		for text := range Strings(image) {
			if isKeyword(text) {
				own = append(own, text)
			}
		}
		own = unique(own)
		slices.SortStableFunc(own, func(a, b []byte) int { return len(a) - len(b) })
		words = append(words, own[:min(len(own), maxWords/len(paths))]...)
	}
	return unique(words)
}

// InOrder returns the keywords of ELF files as they lie there, where those of one table are mostly together.
// It leaves out a sign before a word, as in "%else" or ".text", since that is a token of its own to a mutator.
func InOrder(paths ...string) (words [][]byte) {
	const most = 1 << 16 // a few megabytes for each worker
	for _, path := range paths {
		image, err := elfimage.OpenAny(path)
		if err != nil {
			continue
		}
		for text := range Strings(image) {
			if word := bytes.TrimLeft(text, "%#.@$\\<!&"); isKeyword(word) && len(words) < most {
				words = append(words, word)
			}
		}
	}
	return unique(words)
}

// Strings yields all that lies between two NULs among a file's constants.
func Strings(image *elfimage.Image) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, data := range constants(image) {
			for text := range bytes.SplitSeq(data, []byte{0}) {
				if !yield(text) {
					return
				}
			}
		}
	}
}

// constants returns .rodata or, without section headers, the segments that may hold it.
func constants(image *elfimage.Image) (parts [][]byte) {
	if s := image.Section(".rodata"); s != nil {
		return [][]byte{image.Slice(s.Addr, s.Size)}
	}
	for _, p := range image.Loads() {
		if elf.ProgFlag(p.Flags) == elf.PF_R {
			parts = append(parts, image.Slice(p.Vaddr, p.Filesz))
		}
	}
	return parts
}

func isKeyword(text []byte) bool {
	if len(text) < 3 || len(text) > 32 {
		return false
	}
	letters := 0
	for _, c := range text {
		if c <= ' ' || c > '~' || c == '%' {
			return false
		}
		if (c|0x20)-'a' < 26 {
			letters++
		}
	}
	return 2*letters > len(text)
}
